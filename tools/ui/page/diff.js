// Drawing a hunk's lines, in blocks that are filled only as they near the window.

import { add, fill, h, lazily, renderNow } from "./dom.js";
import { changedWords } from "./patch.js";
import { colour } from "./syntax.js";

/** @typedef {import("./patch.js").Line} Line */
/** @typedef {{line: Line, cell: HTMLElement, words: [number, number][]}} Drawn */

const BLOCK_ROWS = 50;
// As in style.css.
const ROW_HEIGHT = 20;

/**
 * @param {Drawn} drawn
 * @param {import("./syntax.js").Colours} colours
 */
function paint({ line: { text, lacksNewline }, cell, words }, colours = []) {
  const ends = [...new Set([...colours.map(([end]) => end), ...words.flat(), text.length])].sort(
    (a, b) => a - b,
  );
  fill(cell);
  let start = 0;
  for (const end of ends) {
    const name = colours.find(([stop]) => stop > start)?.[1] ?? "";
    const isChanged = words.some(([from, to]) => from <= start && start < to);
    const part = text.slice(start, end);
    add(cell, name || isChanged ? h(isChanged ? "mark" : "span", { class: name }, part) : part);
    start = end;
  }
  if (lacksNewline) add(cell, h("span", { class: "return" }, "no newline"));
}

/**
 * @param {Line | undefined} line
 * @param {("before" | "after")[]} numbers
 * @param {Drawn[]} all
 */
function cellsOf(line, numbers, all) {
  if (!line) return [h("span", { class: "number blank" }), h("span", { class: "code blank" })];
  const kind = { "+": "added", "-": "removed" }[line.sign] ?? "same";
  const cell = h("span", { class: `code ${kind}`, "data-sign": line.sign });
  const drawn = {
    line,
    cell,
    words: line.partner ? changedWords(line.text, line.partner.text) : [],
  };
  paint(drawn);
  all.push(drawn);
  return [...numbers.map((side) => h("span", { class: `number ${kind}` }, line[side] || "")), cell];
}

/**
 * Each side is coloured by itself, since the two together are no program.
 * @param {string} path
 * @param {Drawn[]} side
 */
async function colourSide(path, side) {
  const colours = await colour(
    path,
    side.map(({ line }) => line.text),
  );
  colours.forEach((ofLine, index) => side[index] && paint(side[index], ofLine));
}

/**
 * @param {string} path
 * @param {Line[]} lines
 * @param {boolean} isSplit
 * @param {boolean} isInSight Its start is drawn at once.
 */
export function drawLines(path, lines, isSplit, isInSight) {
  const rows = isSplit ? lines.filter((line) => line.sign !== "+" || !line.partner) : lines;
  const blocks = [];
  for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
    const part = rows.slice(start, start + BLOCK_ROWS);
    const block = lazily(
      h("div", { class: `lines ${isSplit ? "split" : "unified"}` }),
      part.length * ROW_HEIGHT,
      () => {
        /** @type {[Drawn[], Drawn[]]} */
        const [old, now] = [[], []];
        block.style.containIntrinsicSize = `auto ${part.length * ROW_HEIGHT}px`;
        block.classList.add("drawn");
        for (const line of part) {
          if (!isSplit)
            add(block, cellsOf(line, ["before", "after"], line.sign === "-" ? old : now));
          else
            add(
              block,
              cellsOf(line.sign === "+" ? undefined : line, ["before"], old),
              cellsOf(line.sign === "-" ? line.partner : line, ["after"], now),
            );
        }
        for (const side of [old, now]) colourSide(path, side);
      },
    );
    blocks.push(block);
  }
  if (isInSight && blocks[0]) renderNow(blocks[0]);
  return blocks;
}
