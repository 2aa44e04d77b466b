// What sandboxes use. Samples and alerts are collected on every screen, from when the page opened.

import { address, call } from "./api.js";
import { badge, fill, formatSize, formatTime, h, messageOf, toast } from "./dom.js";
import { onEvent } from "./live.js";

/** @typedef {import("./live.js").DaemonEvent} DaemonEvent */
/** @typedef {{key: keyof import("./live.js").Amounts, name: string, format: (amount: number) => string}} Measure */

/** @type {Measure[]} */
const MEASURES = [
  { key: "memory_bytes", name: "Memory", format: formatSize },
  { key: "cpus", name: "CPUs", format: (cpus) => `${+cpus.toFixed(2)}` },
  { key: "disk_bytes", name: "Disk", format: formatSize },
];
const KILLS = ["out_of_memory", "disk_full", "timeout", "seccomp"];
const ALERT_SHARE = 0.8;
const MOST_SAMPLES = 300;
const MOST_SANDBOXES = 12;
const MOST_ALERTS = 50;

/** @type {Map<string, DaemonEvent[]>} By workspace, or by run if there is none. */
const samples = new Map();
/** @type {{id: string, time: string, text: string, tone: "warn" | "bad"}[]} */
const alerts = [];

/** @type {(event: DaemonEvent) => string} */
const idOf = (event) => event.workspace_id ?? event.run_id ?? "";

/** @type {(event: DaemonEvent, text: string, tone: "warn" | "bad") => void} */
function raiseAlert(event, text, tone) {
  alerts.unshift({ id: idOf(event), time: event.time, text, tone });
  alerts.length = Math.min(alerts.length, MOST_ALERTS);
  toast([h("a", { href: address("usage", event.workspace_id) }, idOf(event)), `: ${text}`], tone);
}

onEvent((event) => {
  if (event.report && KILLS.includes(event.report.verdict))
    raiseAlert(event, `${event.command?.slice(0, 80)}: ${event.report.reason}`, "bad");
  if (event.type !== "usage") return;
  const earlier = samples.get(idOf(event)) ?? [];
  const last = earlier.at(-1);
  // Using all its CPUs ends nothing, so that is no cause for an alert.
  for (const { key, name, format } of MEASURES.filter((measure) => measure.key !== "cpus")) {
    const isHigh = (/** @type {DaemonEvent} */ sample) =>
      sample[key] >= ALERT_SHARE * sample.limits[key];
    if (isHigh(event) && !(last && isHigh(last)))
      raiseAlert(
        event,
        `${name} is at ${Math.round((100 * event[key]) / event.limits[key])}% of ${format(event.limits[key])}`,
        "warn",
      );
  }
  samples.delete(idOf(event));
  samples.set(idOf(event), [...earlier.slice(1 - MOST_SAMPLES), event]);
  if (samples.size > MOST_SANDBOXES) samples.delete([...samples.keys()][0]);
});

/** @type {Promise<any> | undefined} */
let chartLibrary;

/**
 * @param {Measure} measure
 * @param {any} Chart
 */
function makeChart({ key, name, format }, Chart) {
  const [caption, canvas] = [
    h("figcaption"),
    h("canvas", { role: "img", "aria-label": `${name} over time` }),
  ];
  const chart = new Chart(canvas, {
    type: "line",
    data: {
      datasets: [
        { fill: true, borderWidth: 2 },
        { borderDash: [4, 4], borderWidth: 1, pointRadius: 0 },
      ],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      events: [],
      plugins: { legend: { display: false } },
    },
  });
  const update = (/** @type {DaemonEvent[]} */ all) => {
    const last = all[all.length - 1];
    const style = getComputedStyle(document.documentElement);
    const [accent, faint, bad, color, line] = ["accent", "accent-back", "bad", "muted", "line"].map(
      (each) => style.getPropertyValue(`--${each}`),
    );
    const data = all.map((sample) => ({ x: Date.parse(sample.time), y: sample[key] }));
    const max = Date.parse(last.time);
    const min = Math.min(data[0].x, max - 60_000);
    Object.assign(chart.data.datasets[0], {
      data,
      borderColor: accent,
      backgroundColor: faint,
      pointRadius: data.length === 1 ? 3 : 0,
    });
    Object.assign(chart.data.datasets[1], {
      data: [min, max].map((x) => ({ x, y: last.limits[key] })),
      borderColor: bad,
    });
    chart.options.scales = {
      x: {
        type: "linear",
        min,
        max,
        grid: { display: false },
        ticks: { color, count: 2, align: "inner", callback: formatTime },
      },
      y: {
        min: 0,
        suggestedMax: last.limits[key],
        grid: { color: line },
        ticks: { color, stepSize: last.limits[key] / 4, callback: format },
      },
    };
    chart.update();
    fill(caption, h("strong", {}, name), ` ${format(last[key])} of ${format(last.limits[key])}`);
  };
  return {
    element: h("figure", { class: "card padded" }, caption, h("div", { class: "chart" }, canvas)),
    update,
    destroy: () => chart.destroy(),
  };
}

/**
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 */
async function showDoctor(list, signal) {
  /** @type {{checks: {name: string, on: boolean, detail: string, remedy: string | null}[]}} */
  const { checks } = await call("doctor", {}, signal);
  const namesOn = checks.filter((check) => check.on).map((check) => check.name);
  fill(
    list,
    checks
      .filter((check) => !check.on)
      .map(({ name, detail, remedy }) =>
        h(
          "li",
          {},
          badge("off", "warn"),
          h(
            "div",
            { class: "grow" },
            h("strong", {}, name),
            detail && `: ${detail}`,
            h("div", { class: "muted" }, remedy),
          ),
        ),
      ),
    h("li", {}, badge("on", "good"), h("div", { class: "grow" }, namesOn.join(", "))),
  );
}

/** @param {import("./api.js").Screen} screen */
export async function showUsage({ root, workspace, signal }) {
  const [alertList, doctor] = [
    h("ul", { class: "rows alerts" }),
    h("ul", { class: "rows" }, h("li", { class: "muted" }, "Trying a sandbox…")),
  ];
  const none = h(
    "p",
    { class: "card padded muted" },
    "Charts appear while a command uses the CPU.",
  );
  const sandboxes = h("div", {}, none);
  fill(
    root,
    h("h1", {}, workspace ? `Usage of ${workspace}` : "Usage"),
    sandboxes,
    h("section", {}, h("h2", {}, "Alerts"), alertList),
    h("section", {}, h("h2", {}, "Protections on this host"), doctor),
  );
  showDoctor(doctor, signal).catch((error) =>
    fill(doctor, h("li", { class: "bad-text" }, messageOf(error))),
  );
  const Chart = await (chartLibrary ??= new Promise((resolve) => {
    document.head.append(
      h("script", { src: "/chart.min.js", load: () => resolve(Reflect.get(window, "Chart")) }),
    );
  }));
  if (signal.aborted) return;
  /** @type {Map<string, {section: HTMLElement, charts: ReturnType<typeof makeChart>[]}>} */
  const drawn = new Map();
  /** @param {(id: string) => boolean} isGone */
  const remove = (isGone) => {
    for (const [id, { section, charts }] of [...drawn].filter(([each]) => isGone(each))) {
      for (const chart of charts) chart.destroy();
      section.remove();
      drawn.delete(id);
    }
  };
  /** @param {string} [only] */
  const draw = (only) => {
    remove((id) => !samples.has(id));
    for (const [id, all] of samples) {
      // A short run, such as the doctor's, makes no chart.
      if (all.length < 2 && !all[0].workspace_id) continue;
      if ((workspace && id !== workspace) || (only && id !== only)) continue;
      const charts = drawn.get(id)?.charts ?? MEASURES.map((measure) => makeChart(measure, Chart));
      if (!drawn.has(id)) {
        const section = h(
          "section",
          {},
          h("h2", {}, id),
          h(
            "div",
            { class: "charts" },
            charts.map((chart) => chart.element),
          ),
        );
        drawn.set(id, { section, charts });
        none.remove();
        sandboxes.prepend(section);
      }
      for (const chart of charts) chart.update(all);
    }
    const shown = alerts.filter(({ id }) => !workspace || id === workspace);
    fill(
      alertList,
      shown.length === 0 && h("li", { class: "muted" }, "None since this page was opened."),
      shown.map(({ id, time, text, tone }) =>
        h(
          "li",
          {},
          h("time", { class: "muted" }, formatTime(time)),
          badge(tone === "bad" ? "killed" : "near a limit", tone),
          h("span", { class: "grow" }, `${id}: ${text}`),
        ),
      ),
    );
  };
  onEvent(
    (event) => (event.type === "usage" || event.type === "run_ended") && draw(idOf(event)),
    signal,
  );
  addEventListener("themechange", () => draw(), { signal });
  signal.addEventListener("abort", () => remove(() => true));
  draw();
}
