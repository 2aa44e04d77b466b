import { call, remember } from "./api.js";
import { add, badge, button, choice, fill, formatTime, h } from "./dom.js";
import { keepCurrent } from "./live.js";

/** @typedef {{id: number, time: string, type: string, summary: string, success: boolean, workspace_id: string | null}} Entry */

const TYPES = ["command", "code", "file", "apply", "snapshot", "plan", "security", "lifecycle"];

/** @param {import("./api.js").Screen} screen */
export function drawJournal({ workspace, options, signal }) {
  const rows = h("ul", { class: "rows journal" });
  const more = h("div");
  let isPaging = false;
  /** @param {number} before */
  const load = async (before = 0) => {
    const filter = { workspace, type: options.get("type"), since: options.get("since"), before };
    /** @type {{recent_actions: Entry[], next_cursor: string | null}} */
    const { recent_actions: entries, next_cursor: cursor } = await call("journal", filter, signal);
    isPaging = before > 0;
    (isPaging ? add : fill)(
      rows,
      entries.length === 0 && h("li", { class: "muted" }, "No entries."),
      entries.map((entry) =>
        h(
          "li",
          {},
          h("time", { class: "muted" }, formatTime(entry.time)),
          badge(entry.success ? entry.type : `${entry.type}, failed`, entry.success ? "" : "bad"),
          !workspace && h("span", { class: "muted" }, entry.workspace_id),
          h("code", { class: "grow" }, entry.summary),
        ),
      ),
    );
    fill(
      more,
      cursor && button("Older entries", () => load(Number(cursor)), { "data-key": "older" }),
    );
  };
  /** @type {(name: string) => (value: string) => unknown} */
  const setter = (name) => (value) => {
    remember(options, name, value);
    isPaging = false;
    refresh();
  };
  // A person who is reading older entries keeps them.
  const refresh = keepCurrent(["journal"], async () => (isPaging ? undefined : load()), signal);
  return h(
    "section",
    {},
    h(
      "div",
      { class: "toolbar plain" },
      h("h2", { class: "grow" }, "Journal"),
      choice(
        "Type",
        [["", "All"], ...TYPES.map((type) => /** @type {[string, string]} */ ([type, type]))],
        options.get("type") ?? "",
        setter("type"),
      ),
      choice(
        "Since",
        [
          ["", "Any time"],
          ["1h", "An hour"],
          ["1d", "A day"],
          ["7d", "A week"],
        ],
        options.get("since") ?? "",
        setter("since"),
      ),
    ),
    rows,
    more,
  );
}
