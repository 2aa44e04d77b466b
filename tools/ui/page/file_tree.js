// The changed files, by folder.

import { add, h, lazily, renderNow } from "./dom.js";

/** @typedef {import("./file_view.js").ChangedFile} ChangedFile */
/** @typedef {{folders: Map<string, Folder>, entries: (ChangedFile | [string, Folder])[], count: number}} Folder */

const BLOCK_ROWS = 50;
// As in style.css.
const ROW_HEIGHT = 26;
// With more files than this, folders start closed.
const MOST_UNFOLDED = 300;

/** @param {{added?: number, removed?: number}} file */
export function lineCounts({ added, removed }) {
  return h(
    "span",
    { class: "counts" },
    !!added && h("span", { class: "good-text" }, `+${added}`),
    " ",
    !!removed && h("span", { class: "bad-text" }, `−${removed}`),
  );
}

/** @returns {Folder} */
const newFolder = () => ({ folders: new Map(), entries: [], count: 0 });

/**
 * @param {ChangedFile} file
 * @param {(file: ChangedFile) => void} onPick
 */
function fileRow(file, onPick) {
  const letter = file.renamed_from ? "R" : ({ added: "A", deleted: "D" }[file.status] ?? "M");
  const mark =
    (file.conflict && "conflict") || (file.protected && "protected") || (file.isNew && "new");
  return h(
    "button",
    { type: "button", class: "entry", click: () => onPick(file), title: file.path },
    h("span", { class: `letter ${letter}` }, letter),
    h("span", { class: "one-line grow" }, file.path.slice(file.path.lastIndexOf("/") + 1)),
    mark && h("span", { class: `badge ${file.conflict ? "bad" : "warn"}` }, mark),
    lineCounts(file),
  );
}

/**
 * @param {HTMLElement} parent
 * @param {Folder} folder
 * @param {boolean} isUnfolded
 * @param {(file: ChangedFile) => void} onPick
 */
function addEntries(parent, folder, isUnfolded, onPick) {
  /** @type {(entry: [string, Folder]) => HTMLElement} */
  const folderRow = ([name, inner]) => {
    const content = h("div", { class: "nested" });
    const details = h(
      "details",
      {
        open: isUnfolded,
        toggle: () => content.firstChild ?? addEntries(content, inner, isUnfolded, onPick),
      },
      h(
        "summary",
        { class: "entry" },
        h("span", { class: "one-line grow" }, name),
        h("span", { class: "counts muted" }, inner.count),
      ),
      content,
    );
    if (isUnfolded) addEntries(content, inner, isUnfolded, onPick);
    return details;
  };
  const { entries } = folder;
  for (let start = 0; start < entries.length; start += BLOCK_ROWS) {
    const part = entries.slice(start, start + BLOCK_ROWS);
    const block = lazily(h("div"), part.length * ROW_HEIGHT, () =>
      add(
        block,
        part.map((entry) => (Array.isArray(entry) ? folderRow(entry) : fileRow(entry, onPick))),
      ),
    );
    parent.append(block);
    if (start === 0) renderNow(block);
  }
}

/**
 * @param {ChangedFile[]} files
 * @param {(file: ChangedFile) => void} onPick
 */
export function drawTree(files, onPick) {
  const top = newFolder();
  for (const file of files) {
    let folder = top;
    for (const name of file.path.split("/").slice(0, -1)) {
      const inner = folder.folders.get(name) ?? newFolder();
      if (inner.count === 0) folder.entries.push([name, inner]);
      folder.folders.set(name, inner);
      folder = inner;
      folder.count++;
    }
    folder.entries.push(file);
  }
  const tree = h("div");
  addEntries(tree, top, files.length <= MOST_UNFOLDED, onPick);
  return tree;
}
