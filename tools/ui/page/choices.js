// What the person has left out, when the changes are read anew.

import { call } from "./api.js";

/** @typedef {import("./file_view.js").ChangedFile} ChangedFile */

/** @type {(file: ChangedFile) => string} */
const identity = (file) =>
  [
    file.hash,
    file.new_mode,
    file.old_mode,
    file.conflict,
    file.merged,
    file.added,
    file.removed,
  ].join();

/**
 * Hunks are chosen by number, and the person's own edits can shift those.
 * @param {ChangedFile} old
 * @param {ChangedFile} file
 */
async function hasSameHunks(old, file) {
  file.patch ??= await call("patch", { review: file.review, file: file.index });
  return file.patch === old.patch;
}

/**
 * Marks what is new, and keeps each choice that still has its meaning. Nothing that was left out,
 * even in part, comes back by itself. Gives the paths whose changes have gone.
 * @param {ChangedFile[]} earlier
 * @param {ChangedFile[]} files
 * @param {boolean} hasActed If so, what is left of a file that was applied in part is not new.
 */
export async function carryChoices(earlier, files, hasActed) {
  const known = new Map(earlier.map((file) => [file.path, file]));
  const unwanted = earlier.filter((file) => file.isLeftOut || file.declined.size > 0);
  const [paths, hashes] = [
    new Set(unwanted.map((file) => file.path)),
    new Set(unwanted.map((file) => file.hash)),
  ];
  for (const file of files) {
    const old = known.get(file.path);
    known.delete(file.path);
    if (
      old &&
      identity(old) === identity(file) &&
      (old.declined.size === 0 || (await hasSameHunks(old, file)))
    ) {
      Object.assign(file, { declined: old.declined, isLeftOut: old.isLeftOut });
      continue;
    }
    file.isNew = !(hasActed && old?.declined.size && old.hash === file.hash);
    file.isLeftOut =
      paths.has(file.path) ||
      paths.has(file.renamed_from ?? "") ||
      (!old && !!file.hash && hashes.has(file.hash));
  }
  return [...known.keys()];
}
