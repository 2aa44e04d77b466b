import { call, remember } from "./api.js";
import { choice, count, fill, formatSize, formatTime, h, lazily, messageOf } from "./dom.js";
import { keepCurrent } from "./live.js";

/** @typedef {{version: number, size: number, time: number, url?: string}} Version */
/** @typedef {{id: string, name: string, path: string, category: string, type: string, versions: Version[]}} Artifact */

const PREVIEW_BYTES = 64 * 1024;
const PREVIEW_ROWS = 50;

/**
 * @param {string} text
 * @param {string} separator
 */
function tableRows(text, separator) {
  const field = new RegExp(
    `(?:"((?:[^"]|"")*)"|([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`,
    "gy",
  );
  /** @type {string[][]} */
  const rows = [[]];
  for (const [whole, quoted, plain, end] of text.matchAll(field)) {
    if (whole) rows[rows.length - 1].push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator && rows.push([]) > PREVIEW_ROWS + 2) break;
  }
  return rows.filter((row) => row.length > 0);
}

/**
 * @param {string} name
 * @param {string} url
 * @param {number} size
 */
async function textPreview(name, url, size) {
  const response = await fetch(url, { headers: { Range: `bytes=0-${PREVIEW_BYTES - 1}` } });
  if (!response.ok) throw new Error((await response.json()).error);
  const text = await response.text();
  if (text.includes("\0")) return [h("p", { class: "muted" }, "A binary file, with no preview.")];
  const firstLine = text.slice(0, text.indexOf("\n"));
  // Spreadsheets in many countries save CSV with semicolons.
  const usual = firstLine.includes(";") && !firstLine.includes(",") ? ";" : ",";
  const rows = /\.[ct]sv$/i.test(name) ? tableRows(text, /\.tsv$/i.test(name) ? "\t" : usual) : [];
  const isCut = size > PREVIEW_BYTES || rows.length > PREVIEW_ROWS + 1;
  return [
    rows.length === 0
      ? h("pre", {}, text)
      : h(
          "table",
          {},
          rows.slice(0, PREVIEW_ROWS + 1).map((row, number) =>
            h(
              "tr",
              {},
              row.map((cell) => h(number === 0 ? "th" : "td", {}, cell)),
            ),
          ),
        ),
    isCut && h("p", { class: "muted" }, "Only the start is shown."),
  ];
}

/**
 * @param {Artifact} artifact
 * @param {Version} version
 * @param {string} workspace
 */
function preview({ name, type, path }, { url, size }, workspace) {
  if (!url)
    return h(
      "p",
      { class: "muted" },
      `It was too large to keep. Copy it out with sandbox-ctl cp ${workspace}:${path} DEST`,
    );
  if (type.startsWith("image/"))
    return h(
      "a",
      { href: url, target: "_blank", rel: "noreferrer" },
      h("img", { src: url, alt: name, loading: "lazy" }),
    );
  if (/^(video|audio)\//.test(type))
    return h(type.startsWith("video/") ? "video" : "audio", {
      src: url,
      controls: true,
      preload: "metadata",
      "aria-label": name,
    });
  if (type.startsWith("text/html"))
    return h("iframe", {
      sandbox: "",
      src: url,
      title: `${name}, without its scripts`,
      loading: "lazy",
    });
  const box = lazily(
    h("div", { class: "text", tabindex: 0, role: "group", "aria-label": name }),
    100,
    () =>
      textPreview(name, url, size).then(
        (content) => fill(box, content),
        (error) => fill(box, messageOf(error)),
      ),
  );
  return box;
}

/**
 * @param {Artifact} artifact
 * @param {string} workspace
 */
function drawArtifact(artifact, workspace) {
  const card = h("article", { class: "card artifact" });
  const { name, versions } = artifact;
  /** @type {(version: Version) => void} */
  const show = (version) =>
    fill(
      card,
      h("div", { class: "preview" }, preview(artifact, version, workspace)),
      h(
        "div",
        { class: "toolbar plain" },
        h(
          "div",
          { class: "grow" },
          h("h2", {}, name),
          h(
            "div",
            { class: "muted" },
            `${formatSize(version.size)} · ${formatTime(version.time * 1000)}`,
          ),
        ),
        versions.length > 1 &&
          choice(
            "Version",
            versions.map((each, place) => [`${place}`, `${each.version}`]),
            `${versions.indexOf(version)}`,
            (place) => show(versions[Number(place)]),
          ),
        version.url &&
          h("a", { class: "button small", href: version.url, download: name }, "Download"),
      ),
    );
  show(versions[versions.length - 1]);
  return card;
}

/** @param {import("./api.js").Screen} screen */
export function showArtifacts({ root, workspace, options, signal }) {
  const [toolbar, gallery] = [h("div", { class: "toolbar plain" }), h("div", { class: "gallery" })];
  /** @type {Map<string, HTMLElement>} A card is kept while its artifact is the same, so that a video plays on. */
  let cards = new Map();
  fill(root, h("h1", {}, `Artifacts of ${workspace}`), toolbar, gallery);
  const refresh = keepCurrent(
    ["run_ended"],
    async () => {
      /** @type {Artifact[]} */
      const all = (await call("artifacts", { workspace }, signal)).reverse();
      const category = options.get("category") ?? "";
      const shown = all.filter((artifact) => !category || artifact.category === category);
      const categories = [...new Set([category, ...all.map((artifact) => artifact.category)])]
        .filter(Boolean)
        .sort();
      fill(
        toolbar,
        h(
          "span",
          { class: "grow muted" },
          all.length > 0
            ? count(shown.length, "artifact")
            : "None yet. The plots, videos and files that Python cells make appear here.",
        ),
        all.length > 0 &&
          choice(
            "Category",
            [
              ["", "All"],
              ...categories.map((each) => /** @type {[string, string]} */ ([each, each])),
            ],
            category,
            (value) => {
              remember(options, "category", value);
              refresh();
            },
          ),
      );
      const before = cards;
      cards = new Map(
        shown.map((artifact) => {
          const key = JSON.stringify(artifact);
          return [key, before.get(key) ?? drawArtifact(artifact, workspace)];
        }),
      );
      for (const [key, card] of before) if (!cards.has(key)) card.remove();
      [...cards.values()].forEach(
        (card, place) =>
          gallery.children[place] === card ||
          gallery.insertBefore(card, gallery.children[place] ?? null),
      );
    },
    signal,
  );
}
