// A worker, so that neither loading highlight.js nor a slow pattern holds the page up.

/** @type {any} */
const worker = self;
worker.importScripts("/highlight.min.js");

/** @type {Record<string, string>} */
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#x27;": "'" };

/**
 * highlight.js writes HTML. The page gets only lengths and classes, and keeps its own text.
 * @param {string} html
 * @returns {[number, string][][]} For each line, the end of each stretch and its class.
 */
function stretchesOf(html) {
  /** @type {[number, string][][]} */
  const lines = [[]];
  const open = [""];
  let offset = 0;
  for (const [part, name] of html.matchAll(/<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g)) {
    if (name !== undefined) open.push(name.startsWith("hljs-") ? name : "");
    else if (part === "</span>") open.pop();
    else if (part === "\n") [offset] = [0, lines.push([])];
    else
      lines[lines.length - 1].push([
        (offset += part.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]).length),
        open[open.length - 1],
      ]);
  }
  return lines;
}

worker.onmessage = (
  /** @type {MessageEvent<{id: number, language: string, text: string}>} */ { data },
) => {
  const isKnown = worker.hljs.getLanguage(data.language);
  worker.postMessage({
    id: data.id,
    lines: isKnown ? stretchesOf(worker.hljs.highlight(data.language, data.text, true).value) : [],
  });
};
