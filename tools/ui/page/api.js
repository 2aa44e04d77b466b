// Calls to sandbox-ctl ui, and the addresses of the screens.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  // Kept for this port alone, so that a bookmark or a second tab needs no token in its address.
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
async function post(name, body, signal) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    signal,
  });
  if (!response.ok) throw new Refusal((await response.json()).error, response.status);
  return response;
}

/**
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(name, body = {}, signal = undefined) {
  return (await post(name, body, signal)).json();
}

/**
 * Passes on each line of a response that goes on, and returns at its end.
 * @param {string} name
 * @param {object} body
 * @param {(value: any) => void} onValue
 * @param {AbortSignal} [signal]
 */
export async function stream(name, body, onValue, signal) {
  const reader = (await post(name, body, signal)).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let piece; (piece = await reader?.read()) && !piece.done;) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) onValue(JSON.parse(line));
  }
}

/**
 * @typedef {object} Screen What a screen gets when it is opened.
 * @property {HTMLElement} root
 * @property {string} workspace Empty for all.
 * @property {URLSearchParams} options
 * @property {AbortSignal} signal Aborted when the person leaves it.
 */

/**
 * @param {string} screen
 * @param {string | null} workspace
 */
export function address(screen, workspace = "") {
  return `#/${screen}${workspace ? `/${encodeURIComponent(workspace)}` : ""}`;
}

/**
 * Puts a choice into the address, so that it can be bookmarked.
 * @param {URLSearchParams} options
 * @param {string} name
 * @param {string} value
 */
export function remember(options, name, value) {
  if (value) options.set(name, value);
  else options.delete(name);
  history.replaceState(
    null,
    "",
    `${location.hash.split("?")[0]}${options.size ? `?${options}` : ""}`,
  );
}
