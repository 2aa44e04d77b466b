// Reading one file's patch, and finding the words that changed.

/**
 * @typedef {object} Line
 * @property {string} sign "+", "-" or " "
 * @property {string} text
 * @property {number} before Its number in the old file, or 0.
 * @property {number} after
 * @property {boolean} [lacksNewline]
 * @property {Line} [partner] The line that it replaces, or that replaces it.
 */

/** @typedef {{header: string, lines: Line[]}} Hunk */

/**
 * @param {string} patch
 * @returns {Hunk[]}
 */
export function parsePatch(patch) {
  /** @type {Hunk[]} */
  const hunks = [];
  /** @type {Line[] | undefined} */
  let lines;
  let [before, after] = [0, 0];
  for (const text of patch.split("\n")) {
    const sign = text[0];
    if (sign === "@") {
      [before, after] = [/-(\d+)/, /\+(\d+)/].map((pattern) => Number(pattern.exec(text)?.[1]));
      hunks.push({ header: text, lines: (lines = []) });
    } else if (sign === "\\" && lines) {
      lines[lines.length - 1].lacksNewline = true;
    } else if (sign === "+" || sign === "-" || sign === " ") {
      lines?.push({
        sign,
        text: text.slice(1),
        before: sign === "+" ? 0 : before++,
        after: sign === "-" ? 0 : after++,
      });
    } else {
      // A change of type has a second header.
      lines = undefined;
    }
  }
  for (const hunk of hunks) pairLines(hunk.lines);
  return hunks;
}

/** @param {Line[]} lines */
function pairLines(lines) {
  /** @type {Line[]} */
  let removed = [];
  let paired = 0;
  for (const line of lines) {
    if (line.sign === " " || (line.sign === "-" && paired > 0)) [removed, paired] = [[], 0];
    if (line.sign === "-") removed.push(line);
    const old = line.sign === "+" && removed[paired++];
    if (old) [old.partner, line.partner] = [line, old];
  }
}

const MOST_COMPARISONS = 40_000;

/**
 * The stretches of `text` that `other` lacks, as pairs of offsets. Lines that share little have none.
 * @param {string} text
 * @param {string} other
 * @returns {[number, number][]}
 */
export function changedWords(text, other) {
  const [ours, theirs] = [text, other].map((line) => [
    ...(line.match(/[\p{L}\p{N}_]+|\s+|[^]/gu) ?? []),
  ]);
  if (ours.length * theirs.length > MOST_COMPARISONS) return [];
  // The length of the longest common subsequence of what follows each pair of words.
  const common = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--)
      common[i][j] =
        ours[i] === theirs[j]
          ? common[i + 1][j + 1] + 1
          : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  if (common[0][0] * 3 < Math.max(ours.length, theirs.length)) return [];
  /** @type {[number, number][]} */
  const stretches = [];
  for (let i = 0, j = 0, offset = 0; i < ours.length;) {
    if (ours[i] !== theirs[j] && j < theirs.length && common[i][j + 1] > common[i + 1][j]) {
      j++;
      continue;
    }
    const last = stretches.at(-1);
    const end = offset + ours[i].length;
    if (ours[i++] === theirs[j]) j++;
    else if (last?.[1] === offset) last[1] = end;
    else stretches.push([offset, end]);
    offset = end;
  }
  return stretches;
}
