// One changed file: what kind of change it is, its diff, and what can be done with it.

import { call } from "./api.js";
import { drawLines } from "./diff.js";
import { add, badge, button, fill, formatSize, h, messageOf } from "./dom.js";
import { lineCounts } from "./file_tree.js";
import { parsePatch } from "./patch.js";

/**
 * @typedef {object} ChangedFile
 * @property {number} index Its place in the review, by which the server knows it.
 * @property {string} review
 * @property {string} path
 * @property {string} status
 * @property {number} old_mode
 * @property {number} new_mode
 * @property {number} size
 * @property {string} hash
 * @property {number} [added]
 * @property {number} [removed]
 * @property {string} [renamed_from]
 * @property {boolean} [protected]
 * @property {boolean} [conflict]
 * @property {boolean} [merged]
 * @property {string} [before] The addresses of a picture.
 * @property {string} [after]
 * @property {string | null} [patch] Null if it is too large.
 * @property {boolean} [isNew] It has changed since the person last looked.
 * @property {boolean} [isLeftOut]
 * @property {Set<number>} declined The hunks that are left out.
 */

/**
 * @typedef {object} FileActions
 * @property {boolean} isSplit
 * @property {boolean} canAct
 * @property {() => void} onChoice
 * @property {(file: ChangedFile) => Promise<void>} revert
 * @property {(file: ChangedFile) => Promise<void>} applyAlone
 */

/** @type {(mode: number) => string | undefined} */
const typeOf = (mode) =>
  ({ 0o100000: "file", 0o120000: "link", 0o040000: "folder" })[mode & 0o170000];
/** @type {(mode: number) => string} */
const permissions = (mode) => (mode & 0o777).toString(8).padStart(3, "0");

/** @param {ChangedFile} file */
function notesOn(file) {
  const [old, now] = [typeOf(file.old_mode), typeOf(file.new_mode)];
  /** @type {(tone: string, text: string | false | undefined) => HTMLElement | false} */
  const note = (tone, text) => !!text && h("p", { class: `note ${tone}` }, text);
  return [
    note(
      "bad",
      file.conflict &&
        "Conflict: you have changed the same part of this file. The diff shows what taking the workspace's version would do.",
    ),
    note(
      "warn",
      file.protected &&
        "Protected: a shell, editor, agent or git on this machine may run it without asking. It is applied only by itself.",
    ),
    note("", file.merged && "Merged: you have changed other lines of it, and an apply keeps both."),
    note("", file.renamed_from && `Renamed from ${file.renamed_from}`),
    note("warn", old && now && old !== now && `It was a ${old}, and becomes a ${now}.`),
    note("", now === "link" && "This is a symbolic link. The text below is where it leads."),
    note(
      "",
      old === now &&
        permissions(file.old_mode) !== permissions(file.new_mode) &&
        `Its mode goes from ${permissions(file.old_mode)} to ${permissions(file.new_mode)}.`,
    ),
    note("", !old && now === "file" && (file.new_mode & 0o111) !== 0 && "It is executable."),
  ];
}

/** @param {ChangedFile} file */
function whyNoLines(file) {
  if ((typeOf(file.new_mode) ?? typeOf(file.old_mode)) === "folder")
    return file.protected ? "A folder, whose content is not shown." : "A folder.";
  if (file.patch?.endsWith("Binary files differ\n"))
    return `A binary file${file.new_mode ? ` of ${formatSize(file.size)}` : ""}${(file.before ?? file.after) ? "." : ", whose content is not shown."}`;
  if (file.patch)
    return file.renamed_from || file.status === "mode_changed"
      ? "Its content is the same."
      : "An empty file.";
  if (file.status === "mode_changed" || (file.merged && file.patch === ""))
    return "Its content is the same.";
  return `Its content is not shown, since it is too large or is a part of .git. It has ${formatSize(file.size)}.`;
}

/** @param {ChangedFile} file */
function pictures(file) {
  return (
    !!(file.before ?? file.after) &&
    h(
      "div",
      { class: "pictures" },
      /** @type {const} */ (["before", "after"]).map(
        (side) =>
          !!file[side] &&
          h(
            "figure",
            {},
            h(
              "figcaption",
              { class: side === "before" ? "bad-text" : "good-text" },
              side === "before" ? "Before" : "After",
            ),
            h("img", { src: file[side], loading: "lazy", alt: `${file.path}, ${side}` }),
          ),
      ),
    )
  );
}

/**
 * @param {string} label
 * @param {boolean} isOn
 * @param {(isOn: boolean) => void} onChange
 */
function checkbox(label, isOn, onChange) {
  /** @type {HTMLInputElement} */
  const box = h("input", {
    type: "checkbox",
    checked: isOn,
    "aria-label": label,
    change: () => onChange(box.checked),
  });
  return box;
}

/**
 * @param {ChangedFile} file
 * @param {FileActions} actions
 * @param {boolean} isInSight
 */
export function drawFile(file, actions, isInSight) {
  const isChoosable = actions.canAct && !file.protected && !file.conflict;
  const body = h("div", { class: "body" });
  /** @type {HTMLInputElement[]} */
  const hunkBoxes = [];
  const showChoice = () => {
    whole.checked = !file.isLeftOut;
    whole.indeterminate = file.declined.size > 0;
    hunkBoxes.forEach(
      (box, number) => (box.checked = !file.isLeftOut && !file.declined.has(number)),
    );
    actions.onChoice();
  };
  const whole = checkbox(`Apply ${file.path}`, !file.isLeftOut, (isOn) => {
    file.isLeftOut = !isOn;
    file.declined.clear();
    showChoice();
  });
  whole.indeterminate = file.declined.size > 0;
  const chooseHunks = () => {
    const declined = hunkBoxes.flatMap((box, number) => (box.checked ? [] : [number]));
    file.isLeftOut = declined.length === hunkBoxes.length;
    file.declined = new Set(file.isLeftOut ? [] : declined);
    showChoice();
  };
  const drawBody = () => {
    const hunks = parsePatch(file.patch ?? "");
    const isDivisible =
      isChoosable &&
      hunks.length > 1 &&
      typeOf(file.old_mode) === "file" &&
      typeOf(file.new_mode) === "file";
    fill(
      body,
      // The list has no old mode for a renamed file.
      !!file.renamed_from &&
        /^old mode 100755$/m.test(file.patch ?? "") &&
        h("p", { class: "note" }, "It is no longer executable."),
      pictures(file),
      hunks.length === 0 && h("p", { class: "note muted" }, whyNoLines(file)),
    );
    hunks.forEach(({ header, lines }, number) => {
      if (isDivisible)
        hunkBoxes.push(
          checkbox(
            `Apply hunk ${number + 1} of ${file.path}`,
            !file.isLeftOut && !file.declined.has(number),
            chooseHunks,
          ),
        );
      add(
        body,
        h(isDivisible ? "label" : "div", { class: "hunk" }, hunkBoxes[number], header),
        drawLines(
          file.path,
          lines,
          actions.isSplit && !!(file.old_mode || file.renamed_from) && !!file.new_mode,
          isInSight && number < 5,
        ),
      );
    });
  };
  if (file.patch !== undefined) drawBody();
  else {
    body.style.minHeight = `${20 * ((file.added ?? 0) + (file.removed ?? 0) + 2)}px`;
    call("patch", { review: file.review, file: file.index })
      .then(
        (patch) => {
          file.patch = patch;
          drawBody();
        },
        (error) => fill(body, h("p", { class: "note bad" }, `Not shown: ${messageOf(error)}`)),
      )
      .then(() => (body.style.minHeight = ""));
  }
  const alone = file.conflict ? "Take the workspace's" : "Apply it…";
  return h(
    "section",
    { class: "file", tabindex: -1, "data-index": file.index },
    h(
      "header",
      {},
      isChoosable && whole,
      h("h2", { class: "grow" }, file.path),
      file.isNew && badge("new since you looked", "warn"),
      badge(file.renamed_from ? "renamed" : file.status.replace("_", " ")),
      lineCounts(file),
      actions.canAct &&
        h(
          "span",
          { class: "actions" },
          button(file.conflict ? "Keep mine" : "Revert", () => actions.revert(file), {
            class: "small",
          }),
          !isChoosable && button(alone, () => actions.applyAlone(file), { class: "small" }),
        ),
    ),
    notesOn(file),
    body,
  );
}
