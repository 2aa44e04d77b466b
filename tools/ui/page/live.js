// The daemon's events, for every screen.

import { call, Refusal, stream } from "./api.js";
import { button, byId, fill, h, messageOf, toast } from "./dom.js";

/**
 * @typedef {object} Report
 * @property {string} verdict
 * @property {number | null} exit_code
 * @property {number | null} signal
 * @property {string | null} reason
 * @property {number} wall_ms
 * @property {string[]} warnings
 * @property {{name: string}[]} denied_syscalls
 * @property {{host: string, port: number | null}[]} denied_hosts
 * @property {{method: string, host: string, path: string}[]} denied_requests
 */

/** @typedef {{memory_bytes: number, disk_bytes: number, cpus: number}} Amounts */

/**
 * @typedef {object} EventFields See docs/events.md.
 * @property {string} type
 * @property {string} time
 * @property {string | null} workspace_id
 * @property {string | null} run_id
 * @property {string} [kind]
 * @property {string} [command]
 * @property {string} [denied]
 * @property {Report} [report]
 * @property {Amounts} limits
 * @typedef {EventFields & Amounts} DaemonEvent
 */

/** @type {Set<(event: DaemonEvent) => void>} */
const listeners = new Set();

/**
 * @param {(event: DaemonEvent) => void} listener
 * @param {AbortSignal} [signal]
 */
export function onEvent(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

/**
 * Runs `load` now, and again after events of these types. It never runs twice at once, and rests
 * for as long as it took. The result runs it again.
 * @param {string[]} types
 * @param {() => Promise<void>} load
 * @param {AbortSignal} [signal]
 */
export function keepCurrent(types, load, signal) {
  let isStale = false;
  let isLoading = false;
  let lastFailure = "";
  const refresh = async () => {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    while (isStale && !signal?.aborted) {
      isStale = false;
      const start = performance.now();
      await load().catch((error) => {
        // The banner tells of a lost connection.
        const isNews = error instanceof Refusal && ![401, 503].includes(error.status);
        if (isNews && lastFailure !== error.message) toast((lastFailure = error.message), "bad");
      });
      await new Promise((resolve) => setTimeout(resolve, Math.max(100, performance.now() - start)));
    }
    isLoading = false;
  };
  onEvent((event) => ["subscribed", "lost", ...types].includes(event.type) && refresh(), signal);
  // The person's own edits and the passing of time raise no event.
  addEventListener("focus", refresh, { signal });
  refresh();
  return refresh;
}

/** @param {unknown} error */
function showLoss(error) {
  const isDaemon = error === undefined || (error instanceof Refusal && error.status === 503);
  let text = "sandbox-ctl ui has ended. Start it again, and open the address that it prints.";
  if (error instanceof Refusal) text = `This page is locked: ${messageOf(error)}.`;
  if (isDaemon)
    text = "The daemon is gone, so nothing here is current. This page goes on when it is back.";
  const banner = byId("connection");
  if (banner.firstElementChild?.firstElementChild?.textContent === text) return;
  fill(
    banner,
    h(
      "div",
      { class: "notice bad" },
      h("span", {}, text),
      isDaemon && button("Start it", () => call("start")),
    ),
  );
}

// Opening the page starts the daemon. After that it only waits for one, so that a stop holds.
export async function followEvents() {
  const first = { start: true };
  for (; ; first.start = false) {
    showLoss(
      await stream("events", first, (/** @type {DaemonEvent} */ event) => {
        if (event.type === "subscribed") fill(byId("connection"));
        for (const listener of listeners) listener(event);
      }).catch((error) => error),
    );
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
