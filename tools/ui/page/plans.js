import { call } from "./api.js";
import { badge, button, confirmation, h } from "./dom.js";

/**
 * @typedef {object} Plan
 * @property {string} plan_id
 * @property {string} workspace_id
 * @property {string} description
 * @property {string} status
 * @property {number} edition
 * @property {number} tasks_count
 * @property {number} tasks_completed
 * @property {{id: string, status: string, description?: string, command?: string, error?: string}[]} tasks
 * @property {string} text All that it would run and write.
 */

/** @type {Record<string, string>} */
const TONES = {
  done: "good",
  completed: "good",
  running: "good",
  failed: "bad",
  rejected: "bad",
  awaiting_approval: "warn",
};

/** @param {string} status */
const statusBadge = (status) => badge(status.replace("_", " "), TONES[status]);

/**
 * @param {Plan} plan
 * @param {() => unknown} refresh
 */
export function drawPlan(plan, refresh) {
  const isWaiting = plan.status === "awaiting_approval";
  /** @type {(approves: boolean, reason?: string) => Promise<unknown>} */
  const decide = (approves, reason) =>
    call("plan", { plan: plan.plan_id, edition: plan.edition, approves, reason }).finally(refresh);
  const reject = async () => {
    const text = "It cannot run until the agent has edited it.";
    const reason = await confirmation({
      title: "Reject this plan?",
      text,
      field: "What to tell the agent",
      verb: "Reject",
    });
    if (reason !== null) await decide(false, reason);
  };
  return h(
    "article",
    { class: "card padded plan" },
    h(
      "div",
      { class: "toolbar plain" },
      h("h3", { class: "grow" }, plan.description),
      statusBadge(plan.status),
      h("span", { class: "muted" }, `${plan.tasks_completed} of ${plan.tasks_count} done`),
    ),
    h(
      "ol",
      {},
      plan.tasks.map((task) =>
        h(
          "li",
          {},
          statusBadge(task.status),
          " ",
          h("strong", {}, task.id),
          ` ${task.description ?? ""} `,
          task.error && h("div", { class: "bad-text" }, task.error),
        ),
      ),
    ),
    h(
      "details",
      { open: isWaiting },
      h("summary", {}, "All that it runs and writes"),
      h("pre", {}, plan.text),
    ),
    isWaiting &&
      h(
        "div",
        { class: "actions" },
        button("Reject…", reject, { "data-key": `reject ${plan.plan_id}` }),
        // With the edition in its key, the focus never passes to a plan that was edited meanwhile.
        button("Approve", () => decide(true), {
          class: "primary",
          "data-key": `approve ${plan.plan_id} ${plan.edition}`,
        }),
      ),
  );
}
