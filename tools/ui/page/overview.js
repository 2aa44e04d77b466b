import { address, call } from "./api.js";
import { badge, button, count, fill, formatSize, formatTime, h } from "./dom.js";
import { keepCurrent } from "./live.js";

/**
 * @typedef {object} Workspace
 * @property {string} workspace_id
 * @property {string} owner
 * @property {string | null} source_path
 * @property {string | null} last_command
 * @property {string | null} last_applied
 * @property {string} last_used
 * @property {boolean} running
 * @property {boolean} damaged
 * @property {boolean} lasting
 * @property {boolean} live
 * @property {number} jobs
 * @property {number} size_bytes
 * @property {number} [changes]
 * @property {number} [commits]
 * @property {string[]} warnings
 */

/**
 * @typedef {object} Waiting
 * @property {{id: string, host: string, expires: number, source_path: string}[]} hosts
 * @property {{workspace_id: string, paths: string[]}[]} applies
 * @property {import("./plans.js").Plan[]} plans
 */

/** @typedef {{id: string, command: string, workspace_id: string, source_path: string}} Run */

/** @param {Waiting["hosts"][0]} question */
function hostRow({ id, host, expires, source_path }) {
  /** @type {(label: string, answer: object, tone?: string) => HTMLElement} */
  const answerWith = (label, answer, tone = "") =>
    button(label, () => call("host", { id, host, ...answer }), {
      class: tone,
      "data-key": `${label} ${id} ${host}`,
    });
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      h("div", {}, badge("host", "warn"), ` ${id} asks to reach `, h("strong", {}, host)),
      h("div", { class: "muted" }, `${source_path} · the answer is no at ${formatTime(expires)}`),
    ),
    h(
      "div",
      { class: "actions" },
      answerWith("Deny", { allows: false }),
      source_path && answerWith("Allow in this project", { allows: true, always: true }),
      answerWith("Allow", { allows: true }, "primary"),
    ),
  );
}

/** @param {Waiting} waiting */
function waitingSection({ hosts, applies, plans }) {
  const rows = [
    ...applies.map(({ workspace_id, paths }) =>
      h(
        "li",
        {},
        h(
          "div",
          { class: "grow" },
          badge("apply", "warn"),
          ` An agent asks to apply ${paths.join(", ") || "the changes"} of ${workspace_id}`,
        ),
        h("a", { class: "button primary", href: address("review", workspace_id) }, "Review"),
      ),
    ),
    ...plans.map((plan) =>
      h(
        "li",
        {},
        h(
          "div",
          { class: "grow" },
          badge("plan", "warn"),
          ` ${plan.description} `,
          h("span", { class: "muted" }, count(plan.tasks_count, "task")),
        ),
        h(
          "a",
          { class: "button primary", href: address("activity", plan.workspace_id) },
          "Read the plan",
        ),
      ),
    ),
    ...hosts.map(hostRow),
  ];
  return (
    rows.length > 0 &&
    h("section", {}, h("h2", {}, "Waiting for you"), h("ul", { class: "rows waiting" }, rows))
  );
}

/**
 * @param {Workspace} workspace
 * @param {Run[]} runs
 */
function workspaceRow(workspace, runs) {
  const { workspace_id: id, changes, commits = 0 } = workspace;
  const commands = workspace.jobs + runs.filter((run) => run.workspace_id === id).length;
  const idle = workspace.running ? "idle" : "stopped";
  const none = workspace.last_applied ? "applied" : "no changes";
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      h(
        "div",
        {},
        h("a", { href: address("review", id), class: "name", "data-key": id }, id),
        " ",
        workspace.damaged
          ? badge("damaged", "bad")
          : badge(commands ? "running" : idle, commands ? "good" : ""),
        " ",
        workspace.lasting && badge("project"),
        !workspace.live && badge("clone"),
        " ",
        workspace.owner !== "local" && badge(workspace.owner),
      ),
      workspace.last_command && h("code", { class: "one-line" }, workspace.last_command),
      workspace.warnings.map((text) => h("div", { class: "bad-text" }, text)),
    ),
    h(
      "div",
      { class: "figures" },
      h(
        "div",
        { class: changes ? "strong" : "muted" },
        changes === undefined ? "changes unknown" : changes ? count(changes, "change") : none,
        commits > 0 && `, ${count(commits, "commit")}`,
      ),
      h(
        "div",
        { class: "muted" },
        `${formatSize(workspace.size_bytes)} · ${formatTime(workspace.last_used)}`,
      ),
    ),
  );
}

function welcome() {
  return h(
    "section",
    { class: "card padded" },
    h("h2", {}, "Nothing has run yet"),
    h(
      "p",
      {},
      "In a project's folder, run one of these. What it changes will wait here for your review.",
    ),
    h(
      "dl",
      {},
      [
        [
          "sandbox-run --agent claude",
          "Runs a coding agent inside. Others are codex, gemini and opencode.",
        ],
        ["sandbox-run -- make", "Runs any command."],
        ["claude mcp add sandbox -- sandbox-mcp --concise", "Gives an MCP client a sandbox."],
      ].flatMap(([command, meaning]) => [
        h("dt", {}, h("code", {}, command)),
        h("dd", { class: "muted" }, meaning),
      ]),
    ),
  );
}

/** @param {import("./api.js").Screen} screen */
export function showOverview({ root, signal }) {
  const [waiting, projects] = [h("div"), h("div")];
  fill(root, h("h1", {}, "Overview"), waiting, projects);
  keepCurrent(
    ["question", "answer", "journal"],
    async () => fill(waiting, waitingSection(await call("waiting", {}, signal))),
    signal,
  );
  keepCurrent(
    ["run_started", "run_ended", "files_changed", "journal"],
    async () => {
      /** @type {{workspaces: Workspace[], runs: Run[]}} */
      const { workspaces, runs } = await call("overview", {}, signal);
      workspaces.sort((one, other) => other.last_used.localeCompare(one.last_used));
      const firstRuns = runs.filter((run) => !run.workspace_id);
      const folders = new Set([...firstRuns, ...workspaces].map((each) => each.source_path));
      fill(
        projects,
        folders.size === 0 && welcome(),
        [...folders].map((folder) =>
          h(
            "section",
            {},
            h("h2", {}, folder ?? "With no project"),
            h(
              "ul",
              { class: "rows" },
              firstRuns
                .filter((run) => run.source_path === folder)
                .map((run) =>
                  h(
                    "li",
                    {},
                    h(
                      "div",
                      { class: "grow" },
                      h(
                        "div",
                        {},
                        h("a", { href: address("activity"), class: "name" }, run.id),
                        " ",
                        badge("running", "good"),
                      ),
                      h("code", { class: "one-line" }, run.command),
                    ),
                  ),
                ),
              workspaces
                .filter((each) => each.source_path === folder)
                .map((each) => workspaceRow(each, runs)),
            ),
          ),
        ),
      );
    },
    signal,
  );
}
