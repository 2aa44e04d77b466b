// Building the page. A string only ever becomes a text node, so no name or output can be markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

// Control characters other than tabs and line breaks, and those that are invisible or reorder text.
const HIDDEN = /([^\P{Cc}\t\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/**
 * Text, with each hidden character shown by its number.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function visible(text) {
  if (!HIDDEN.test(text)) return [text];
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark = document.createElement("span");
    const number = part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    mark.className = part === "\r" ? "return" : "hidden-character";
    mark.textContent = part === "\r" ? "CR" : `U+${number}`;
    return mark;
  });
}

/**
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function add(parent, ...children) {
  for (const child of children.flat()) {
    if (child instanceof Node) parent.append(child);
    else if (child || child === 0) for (const part of visible(`${child}`)) parent.append(part);
  }
}

/**
 * Replaces the children. The focus stays on the element that has the same `data-key`.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const key = parent.contains(focused) && focused?.getAttribute("data-key");
  parent.replaceChildren();
  add(parent, ...children);
  const again = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/**
 * A function among the attributes listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  add(element, ...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Child | Child[]} content
 * @param {"good" | "bad" | "warn"} tone
 */
export function toast(content, tone = "good") {
  const close = h(
    "button",
    { class: "quiet", "aria-label": "Dismiss", click: () => box.remove() },
    "×",
  );
  /** @type {HTMLElement} */
  const box = h("div", { class: `notice ${tone}` }, h("span", {}, content), close);
  const all = byId("toasts");
  all.append(box);
  if (all.children.length > 4) all.firstElementChild?.remove();
  if (tone === "good") setTimeout(() => box.remove(), 6000);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : `${error}`;
}

/**
 * A button that takes no second press while its action runs, and reports a failure.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Record<string, string | boolean>} attributes
 */
export function button(label, action, attributes = {}) {
  const click = async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    element.ariaBusy = "false";
  };
  const element = h("button", { type: "button", click, ...attributes }, label);
  return element;
}

/**
 * Asks before an action. It gives what was typed into the `field`, or null for no.
 * @param {{title: string, text: Child | Child[], verb: string, field?: string, isSafe?: boolean}} question
 * @returns {Promise<string | null>}
 */
export function confirmation({ title, text, verb, field, isSafe }) {
  const input = h("input", { type: "text", maxlength: 500 });
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("h2", {}, title),
    h("div", {}, text),
    field && h("label", { class: "field" }, field, input),
    h(
      "div",
      { class: "actions" },
      h("button", { click: () => dialog.close() }, "Cancel"),
      h("button", { class: isSafe ? "primary" : "danger", click: () => dialog.close("yes") }, verb),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? input.value : null);
    });
  });
}

/** @type {WeakMap<Element, () => void>} */
const renderers = new WeakMap();
const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) renderNow(target);
  },
  { rootMargin: "1500px" },
);

/** @param {Element} element */
export function renderNow(element) {
  const render = renderers.get(element);
  renderers.delete(element);
  approaching.unobserve(element);
  render?.();
}

/**
 * Keeps about `height` pixels free in the element, and fills it when it nears the window.
 * @param {HTMLElement} element
 * @param {number} height
 * @param {() => void} render
 */
export function lazily(element, height, render) {
  element.style.minHeight = `${height}px`;
  renderers.set(element, () => {
    element.style.minHeight = "";
    render();
  });
  approaching.observe(element);
  return element;
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Each value, and what it is called.
 * @param {string} value
 * @param {(value: string) => unknown} onChange
 */
export function choice(label, options, value, onChange) {
  /** @type {HTMLSelectElement} */
  const select = h(
    "select",
    { "data-key": label, change: () => onChange(select.value) },
    options.map(([each, name]) => h("option", { value: each, selected: each === value }, name)),
  );
  return h("label", { class: "choice" }, label, select);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string | number} time */
export function formatTime(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString()
    : date.toLocaleString();
}
