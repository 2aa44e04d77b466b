// Chooses the screen by the address: #/SCREEN[/WORKSPACE][?OPTIONS]

import { showActivity } from "./activity.js";
import { address, call } from "./api.js";
import { showArtifacts } from "./artifacts.js";
import { byId, fill, h } from "./dom.js";
import { followEvents, keepCurrent } from "./live.js";
import { showOverview } from "./overview.js";
import { showReview } from "./review.js";
import { showUsage } from "./usage.js";

const SCREENS = [
  { path: "", name: "Overview", show: showOverview },
  { path: "review", name: "Review", show: showReview, needsWorkspace: true },
  { path: "activity", name: "Activity", show: showActivity },
  { path: "artifacts", name: "Artifacts", show: showArtifacts, needsWorkspace: true },
  { path: "usage", name: "Usage", show: showUsage },
];

const waitingCount = h("span", { class: "badge warn", hidden: true });
let leaving = new AbortController();
let title = "";

function showTitle() {
  document.title = `${waitingCount.hidden ? "" : `(${waitingCount.textContent}) `}${title} · sandboxd`;
}

function navigate() {
  const [route, query] = location.hash.slice(2).split("?");
  const [path, id = ""] = route.split("/");
  const workspace = decodeURIComponent(id);
  const screen =
    SCREENS.find((each) => each.path === path && (workspace || !each.needsWorkspace)) ?? SCREENS[0];
  leaving.abort();
  leaving = new AbortController();
  fill(
    byId("tabs"),
    SCREENS.filter((each) => workspace || !each.needsWorkspace).map((each) =>
      h(
        "a",
        {
          href: address(each.path, each.path && workspace),
          "aria-current": each === screen && "page",
          "data-key": each.name,
        },
        each.name,
        !each.path && waitingCount,
      ),
    ),
  );
  title = `${screen.name}${workspace && ` of ${workspace}`}`;
  showTitle();
  const root = h("div", { class: `screen ${screen.path}` });
  fill(byId("screen"), root);
  if (!byId("tabs").contains(document.activeElement)) byId("screen").focus({ preventScroll: true });
  scrollTo(0, 0);
  screen.show({ root, workspace, options: new URLSearchParams(query), signal: leaving.signal });
}

/** @param {string} theme */
function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
  dispatchEvent(new Event("themechange"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const usualTheme = () => localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
useTheme(usualTheme());
prefersDark.addEventListener("change", () => useTheme(usualTheme()));
byId("theme").addEventListener("click", () => {
  localStorage.setItem("theme", usualTheme() === "dark" ? "light" : "dark");
  useTheme(usualTheme());
});

keepCurrent(["question", "answer", "journal"], async () => {
  const waiting = Object.values(await call("waiting")).flat().length;
  waitingCount.textContent = `${waiting}`;
  waitingCount.hidden = waiting === 0;
  showTitle();
});
addEventListener("hashchange", navigate);
navigate();
followEvents();
