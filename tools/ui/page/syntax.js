// Syntax colours, from a worker.

/** @typedef {[number, string][]} Colours The end of each stretch of a line, and its class. */

// Where a file's ending, or its whole name, is not one of highlight.js's names for its language.
/** @type {Record<string, string>} */
const LANGUAGES = {
  cjs: "js",
  mjs: "js",
  tsx: "ts",
  mts: "ts",
  pyi: "py",
  cxx: "cpp",
  hh: "cpp",
  vue: "html",
  jsonc: "js",
  kt: "kotlin",
  envrc: "bash",
  "cmakelists.txt": "cmake",
  "meson.build": "py",
  txt: "",
  cfg: "ini",
};
const LONGEST_TEXT = 50_000;
const PATIENCE = 5000;

/** @type {Worker | undefined} */
let worker;
/** @type {Map<number, (lines: Colours[]) => void>} */
const waiting = new Map();
let lastId = 0;
let watchdog = 0;

// Some text takes a pattern exponential time. It then stays plain.
function watch() {
  clearTimeout(watchdog);
  if (waiting.size === 0) return;
  watchdog = setTimeout(() => {
    worker?.terminate();
    worker = undefined;
    for (const resolve of waiting.values()) resolve([]);
    waiting.clear();
  }, PATIENCE);
}

/**
 * @param {string} path
 * @param {string[]} lines
 * @returns {Promise<Colours[]>}
 */
export async function colour(path, lines) {
  const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  const key = Object.hasOwn(LANGUAGES, name) ? name : name.slice(name.lastIndexOf(".") + 1);
  const language = Object.hasOwn(LANGUAGES, key) ? LANGUAGES[key] : key;
  const text = lines.join("\n");
  if (!language || !text || text.length > LONGEST_TEXT) return [];
  worker ??= Object.assign(new Worker("/highlighter.js"), {
    onmessage: (/** @type {MessageEvent} */ { data }) => {
      waiting.get(data.id)?.(data.lines);
      waiting.delete(data.id);
      watch();
    },
  });
  worker.postMessage({ id: ++lastId, language, text });
  return new Promise((resolve) => {
    waiting.set(lastId, resolve);
    if (waiting.size === 1) watch();
  });
}
