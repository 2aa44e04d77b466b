import { address, call, stream } from "./api.js";
import { add, badge, button, confirmation, fill, formatTime, h, messageOf, toast } from "./dom.js";
import { drawJournal } from "./journal.js";
import { keepCurrent, onEvent } from "./live.js";
import { drawPlan } from "./plans.js";

/** @typedef {import("./live.js").Report} Report */

/**
 * @typedef {object} Command
 * @property {string} id
 * @property {string} command
 * @property {string | null} workspace_id
 * @property {Report | null} [report]
 */

const MOST_REMEMBERED = 50;
const MOST_OUTPUT_PIECES = 2000;
// Colours and cursor movements. Any other control character is shown.
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)/g;

// The daemon forgets a command that has ended once its client has the result.
/** @type {Map<string, Command>} */
const ended = new Map();
onEvent(({ type, kind, run_id: id, command, workspace_id, report }) => {
  if (type !== "run_ended" || kind === "file" || !id || !command) return;
  ended.set(id, { id, command, workspace_id, report });
  if (ended.size > MOST_REMEMBERED) ended.delete([...ended.keys()][0]);
});

/** @param {Report} report */
function verdictOf({ verdict, exit_code: code, signal }) {
  if (verdict === "exited")
    return badge(code === 0 ? "succeeded" : `exit ${code}`, code === 0 ? "" : "bad");
  return badge(verdict === "signaled" ? `signal ${signal}` : verdict.replaceAll("_", " "), "bad");
}

/** @param {Report} report */
function denialsIn(report) {
  const denied = [
    ...report.denied_hosts.map(({ host, port }) => (port ? `${host}:${port}` : host)),
    ...report.denied_requests.map(({ method, host, path }) => `${method} ${host}${path}`),
    ...report.denied_syscalls.map(({ name }) => `the syscall ${name}`),
  ];
  return denied.length > 0 && h("div", { class: "bad-text" }, `Denied: ${denied.join(", ")}`);
}

/** Shows one command's output at a time, since a browser keeps few connections. */
class OutputView {
  id = "";
  element = h("pre", {
    class: "output",
    tabindex: 0,
    role: "log",
    "aria-label": "Output",
    "aria-live": "off",
    "data-key": "output",
  });
  #closing = new AbortController();

  /** @param {string} id Empty closes it. */
  open(id) {
    this.#closing.abort();
    const { signal } = (this.#closing = new AbortController());
    const { element } = this;
    this.id = id;
    fill(element);
    if (!id) return;
    stream(
      "output",
      { id },
      (/** @type {string} */ text) => {
        const isAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 30;
        add(element, h("span", {}, text.replace(TERMINAL_CODES, "")));
        if (element.children.length > MOST_OUTPUT_PIECES)
          element.children[0].replaceChildren("[earlier output is not shown]\n");
        if (element.children.length > MOST_OUTPUT_PIECES) element.children[1].remove();
        if (isAtEnd) element.scrollTop = element.scrollHeight;
      },
      signal,
    ).catch((error) => signal.aborted || add(element, `[${messageOf(error)}]`));
  }
}

/**
 * @param {string} workspace
 * @param {{name: string, created: string}[]} snapshots
 */
function drawSnapshots(workspace, snapshots) {
  const restore = async (/** @type {string} */ name) => {
    const text =
      "All that the workspace has changed since is lost, unless another snapshot has it, and its running commands are ended. Your own files stay as they are.";
    if (
      (await confirmation({ title: `Restore the snapshot ${name}?`, text, verb: "Restore" })) ===
      null
    )
      return;
    await call("snapshot", { workspace, name, restore: true });
    toast(`Restored ${name}.`);
  };
  return [
    h(
      "div",
      { class: "toolbar plain" },
      h("h2", { class: "grow" }, "Snapshots"),
      button("Take a snapshot", () => call("snapshot", { workspace }), { "data-key": "snapshot" }),
    ),
    h(
      "ul",
      { class: "rows" },
      snapshots.length === 0 && h("li", { class: "muted" }, "No snapshots."),
      snapshots.toReversed().map(({ name, created }) =>
        h(
          "li",
          {},
          h(
            "span",
            { class: "grow" },
            h("strong", {}, name),
            " ",
            h("span", { class: "muted" }, formatTime(created)),
          ),
          button("Restore…", () => restore(name), {
            class: "small",
            "data-key": `restore ${name}`,
          }),
        ),
      ),
    ),
  ];
}

/** @param {import("./api.js").Screen} screen */
export function showActivity(screen) {
  const { root, workspace, signal } = screen;
  const [plans, commands, snapshots] = [
    h("section"),
    h("ul", { class: "rows commands" }),
    h("section"),
  ];
  const output = new OutputView();
  /** @type {Map<string | null, Set<string>>} What running commands were denied, by workspace or run. */
  const denied = new Map();
  let hasChosenOutput = false;
  signal.addEventListener("abort", () => output.open(""));
  onEvent((event) => {
    const owner = event.workspace_id ?? event.run_id;
    if (event.type === "denial" && event.denied)
      denied.set(owner, (denied.get(owner) ?? new Set()).add(event.denied));
    if (event.type === "run_ended") denied.delete(owner);
  }, signal);

  /** @type {(command: Command, hasOutput: boolean) => HTMLElement} */
  const drawCommand = ({ id, command, workspace_id, report }, hasOutput) => {
    const stop = async () => {
      const text =
        "It is killed, with all that it has started. What it has written stays, and the rest of its work is lost.";
      if ((await confirmation({ title: "Stop this command?", text, verb: "Stop" })) !== null)
        await call("stop", { id });
    };
    const toggle = () => {
      hasChosenOutput = true;
      output.open(output.id === id ? "" : id);
      refresh();
    };
    const deniedNow = !report && denied.get(workspace_id || id);
    return h(
      "li",
      {},
      report ? verdictOf(report) : badge("running", "good"),
      h(
        "div",
        { class: "grow" },
        h("code", {}, command),
        h(
          "div",
          { class: "muted" },
          !workspace &&
            workspace_id && [
              h("a", { href: address("activity", workspace_id) }, workspace_id),
              " ",
            ],
          report
            ? `${(report.wall_ms / 1000).toFixed(1)} s`
            : !hasOutput && "Its output goes to its own terminal.",
        ),
        report?.reason && h("div", {}, report.reason),
        report && denialsIn(report),
        deniedNow &&
          h("div", { class: "bad-text" }, `Denied: ${[...deniedNow].slice(0, 20).join(", ")}`),
      ),
      h(
        "div",
        { class: "actions" },
        (hasOutput || output.id === id) &&
          button("Output", toggle, {
            class: "small",
            "aria-expanded": `${output.id === id}`,
            "data-key": `output ${id}`,
          }),
        !report && button("Stop…", stop, { class: "small", "data-key": `stop ${id}` }),
      ),
      output.id === id && output.element,
    );
  };

  const refresh = keepCurrent(
    ["run_started", "run_ended", "denial", "question", "journal"],
    async () => {
      /** @type {{jobs: Command[], runs: Command[], plans?: import("./plans.js").Plan[], snapshots?: []}} */
      const found = await call("activity", { workspace }, signal);
      const all = new Map(
        [...found.runs, ...found.jobs, ...ended.values()].map((command) => [command.id, command]),
      );
      const shown = [...all.values()]
        .reverse()
        .filter((command) => !workspace || command.workspace_id === workspace)
        .sort((one, other) => Number(!!one.report) - Number(!!other.report));
      const jobs = new Set(found.jobs.map(({ id }) => id));
      const newest = shown.find((command) => jobs.has(command.id) && !command.report);
      if (!hasChosenOutput && newest && newest.id !== output.id) output.open(newest.id);
      const scrolled = output.element.scrollTop;
      fill(
        commands,
        shown.length === 0 &&
          h("li", { class: "muted" }, "Nothing is running. Earlier commands are in the journal."),
        shown.map((command) => drawCommand(command, jobs.has(command.id))),
      );
      output.element.scrollTop = scrolled;
      const drawn = JSON.stringify(found.plans);
      if (plans.dataset.drawn !== drawn)
        fill(
          plans,
          !!found.plans?.length && [
            h("h2", {}, "Plans"),
            ...found.plans.map((plan) => drawPlan(plan, refresh)),
          ],
        );
      plans.dataset.drawn = drawn;
      fill(snapshots, found.snapshots && drawSnapshots(workspace, found.snapshots));
    },
    signal,
  );
  fill(
    root,
    h("h1", {}, workspace ? `Activity in ${workspace}` : "Activity"),
    plans,
    h("section", {}, h("h2", {}, "Commands"), commands),
    snapshots,
    drawJournal(screen),
  );
}
