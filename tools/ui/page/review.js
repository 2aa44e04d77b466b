// A workspace's changes. Every action names the review that is on the screen, so the server does
// nothing that the person has not seen.

import { call, Refusal, remember } from "./api.js";
import {
  add,
  button,
  choice,
  confirmation,
  count,
  fill,
  h,
  lazily,
  messageOf,
  toast,
} from "./dom.js";
import { carryChoices } from "./choices.js";
import { drawTree, lineCounts } from "./file_tree.js";
import { drawFile } from "./file_view.js";
import { keepCurrent, onEvent } from "./live.js";

/** @typedef {import("./file_view.js").ChangedFile} ChangedFile */

/**
 * @typedef {object} Review
 * @property {string} id
 * @property {ChangedFile[]} files
 * @property {number} count
 * @property {string} digest Empty for a preview of the first files.
 * @property {number} commits
 * @property {number} git_files
 * @property {string[]} ignored
 * @property {string} source
 * @property {string[]} warnings
 */

const FILES_AT_ONCE = 8;

/** @type {Map<string, Review>} By workspace, so that choices outlast a visit to another screen. */
const lastSeen = new Map();

/** @param {{conflicts: string[], warnings: string[]}} result */
function checkResult({ conflicts, warnings }) {
  if (conflicts.length > 0)
    throw new Error(
      `Nothing was changed: ${conflicts.slice(0, 5).join(", ")} conflicts with your own files, or needs a change that you left out.`,
    );
  for (const warning of warnings) toast(warning, "warn");
}

class ReviewScreen {
  /** @type {Review | undefined} */
  review;
  toolbar = h("div", { class: "toolbar" });
  request = h("div");
  news = h("div");
  notes = h("div");
  tree = h("div");
  list = h("div", { class: "files" });
  applyButton = button("Apply", () => this.applyChosen(), {
    class: "primary",
    "data-key": "apply",
  });

  /** @param {import("./api.js").Screen} screen */
  constructor(screen) {
    this.screen = screen;
    const isNarrow = matchMedia("(max-width: 800px)").matches;
    this.columns = h(
      "div",
      { class: "columns" },
      h(
        "details",
        { class: "tree card", open: !isNarrow },
        h("summary", { class: "entry strong" }, "Files"),
        this.tree,
      ),
      this.list,
    );
    fill(
      screen.root,
      h("h1", {}, `Changes in ${screen.workspace}`),
      this.request,
      this.toolbar,
      this.news,
      this.notes,
    );
  }

  /**
   * Reads the changes, and points out what differs from the last look.
   * @param {boolean} hasActed If so, it is no news that changes have gone.
   */
  async load(hasActed = false) {
    const { workspace, signal } = this.screen;
    const earlier = lastSeen.get(workspace);
    /** @type {Review} */
    const review = await call("review", { workspace, preview: !this.review && !earlier }, signal);
    review.files.forEach((file, index) =>
      Object.assign(file, { review: review.id, index, declined: new Set() }),
    );
    const hadFiles = !!earlier?.files.length;
    const gone =
      earlier && hadFiles ? await carryChoices(earlier.files, review.files, hasActed) : [];
    this.review = review;
    if (review.digest) lastSeen.set(workspace, review);
    this.draw();
    const hasNews = hasActed
      ? review.files.some((file) => file.isNew)
      : hadFiles && earlier?.digest !== review.digest;
    fill(this.news, hasNews && this.describeNews(review, hasActed ? [] : gone));
    if (!review.digest) await this.load();
  }

  /**
   * @param {Review} review
   * @param {string[]} gone
   */
  describeNews(review, gone) {
    const files = review.files.filter((file) => file.isNew);
    return h(
      "div",
      { class: "notice warn" },
      h(
        "span",
        {},
        "New since you looked: ",
        files
          .slice(0, 10)
          .flatMap((file) => [button(file.path, () => this.goTo(file), { class: "link" }), " "]),
        files.length > 10 && `and ${files.length - 10} more. `,
        gone.length > 0 && `${count(gone.length, "change")} went away, such as ${gone[0]}. `,
        files.length + gone.length === 0 && "the commits, or your own side of a file.",
      ),
    );
  }

  draw() {
    const {
      review,
      screen: { options, root, workspace },
    } = this;
    if (!review) return;
    const sum = (/** @type {"added" | "removed"} */ key) =>
      review.files.reduce((total, file) => total + (file[key] ?? 0), 0);
    fill(
      this.toolbar,
      h(
        "div",
        { class: "grow" },
        h("strong", {}, review.digest ? count(review.count, "file") : "Reading the rest…"),
        " ",
        !!review.digest && lineCounts({ added: sum("added"), removed: sum("removed") }),
        h("div", { class: "muted one-line" }, review.source),
      ),
      choice(
        "View",
        [
          ["", "Unified"],
          ["split", "Side by side"],
        ],
        options.get("view") ?? "",
        (view) => {
          remember(options, "view", view);
          this.draw();
        },
      ),
      review.files.length > 1 &&
        button("All or none", () => this.chooseAll(), { "data-key": "all" }),
      button("Undo the last apply", () => this.undo(), { "data-key": "undo" }),
      this.applyButton,
    );
    /** @type {(text: string | false) => HTMLElement | false} */
    const note = (text) => !!text && h("div", { class: "notice" }, text);
    fill(
      this.notes,
      note(
        !!review.digest &&
          review.count > review.files.length &&
          `${count(review.count - review.files.length, "more change")} cannot be listed here, and would be applied too. Read them with sandbox-ctl diff ${workspace}.`,
      ),
      note(
        review.commits > 0 &&
          `${count(review.commits, "new commit")}, not shown here. Applying everything puts them on a new branch.`,
      ),
      note(
        review.ignored.length > 0 &&
          `Ignored by git, so neither shown nor applied: ${review.ignored.join(", ")}. To apply one, name it: sandbox-ctl apply ${workspace} PATH`,
      ),
      note(
        !review.source &&
          `This workspace has no project to apply to. Copy files out with sandbox-ctl cp ${workspace}:PATH DEST`,
      ),
      // A folder or a mode has a line of its own here.
      review.warnings.filter((text) => !text.includes("git keeps no folders")).map(note),
      review.files.length === 0 &&
        h("p", { class: "card padded muted" }, "No changed files are waiting."),
    );
    fill(
      this.tree,
      drawTree(review.files, (file) => this.goTo(file)),
    );
    this.showFrom(
      Math.max(
        0,
        review.files.findIndex((file) => file.path === options.get("file")),
      ),
    );
    if (review.files.length > 0) root.append(this.columns);
    else this.columns.remove();
    this.showChoice();
  }

  /** @param {number} start */
  showFrom(start) {
    fill(
      this.list,
      start > 0 &&
        button(`Show the ${count(start, "file")} before this`, () => {
          remember(this.screen.options, "file", "");
          this.showFrom(0);
        }),
    );
    this.addFiles(start, true);
  }

  /**
   * @param {number} start
   * @param {boolean} isInSight
   */
  addFiles(start, isInSight) {
    const { review } = this;
    if (!review) return;
    const actions = {
      isSplit: this.screen.options.get("view") === "split",
      canAct: !!review.digest,
      onChoice: () => this.showChoice(),
      revert: this.revert.bind(this),
      applyAlone: this.applyAlone.bind(this),
    };
    const end = start + FILES_AT_ONCE;
    add(
      this.list,
      review.files
        .slice(start, end)
        .map((file, place) => drawFile(file, actions, isInSight && place < 3)),
    );
    const more = lazily(h("div"), 40, () => {
      if (!more.isConnected) return;
      more.remove();
      this.addFiles(end, false);
    });
    if (end < review.files.length) this.list.append(more);
  }

  /** @param {ChangedFile | undefined} file */
  goTo(file) {
    if (!file) return;
    remember(this.screen.options, "file", file.path);
    const find = () => this.list.querySelector(`[data-index="${file.index}"]`);
    if (!find()) this.showFrom(file.index);
    const section = /** @type {HTMLElement} */ (find());
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  takeKey({ key, target, ctrlKey, altKey, metaKey }) {
    const step = { j: 1, k: -1 }[key];
    if (
      !step ||
      ctrlKey ||
      altKey ||
      metaKey ||
      !(target instanceof Element) ||
      target.closest("dialog, select")
    )
      return;
    const files = this.review?.files ?? [];
    this.goTo(
      files[files.findIndex((file) => file.path === this.screen.options.get("file")) + step],
    );
  }

  chosenFiles() {
    return (
      this.review?.files.filter((file) => !file.isLeftOut && !file.protected && !file.conflict) ??
      []
    );
  }

  isAllChosen() {
    return !!this.review?.files.every(
      (file) => !file.isLeftOut && file.declined.size === 0 && !file.conflict,
    );
  }

  chooseAll() {
    const isLeftOut = this.chosenFiles().length > 0;
    for (const file of this.review?.files ?? [])
      Object.assign(file, { isLeftOut: isLeftOut && !file.protected, declined: new Set() });
    this.draw();
  }

  showChoice() {
    const chosen = this.chosenFiles();
    const hasCommits = !!this.review?.commits && this.isAllChosen();
    const isPartial = chosen.some((file) => file.declined.size > 0);
    this.applyButton.textContent = `Apply ${count(chosen.length, "file")}${isPartial ? ", in part" : ""}${hasCommits ? " and the commits" : ""}`;
    this.applyButton.disabled =
      !this.review?.digest || !this.review.source || (chosen.length === 0 && !hasCommits);
  }

  /**
   * If the workspace has moved on, it shows what is new instead. A file's number means something
   * only in its own review, which the body names.
   * @param {string} name
   * @param {object} body
   */
  async act(name, body) {
    try {
      return await call(name, body);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== 409) throw error;
      await this.load();
      scrollTo(0, 0);
      throw new Error(`Nothing was changed: ${error.message}.`, { cause: error });
    }
  }

  /** @param {{review?: string, chosen?: object, force?: boolean, include_protected?: boolean}} body */
  async apply(body) {
    const applied = await this.act("apply", body);
    await this.load(true);
    checkResult({ ...applied, conflicts: body.force ? [] : applied.conflicts });
    toast(`Applied ${count(applied.total_applied, "file")}.`);
    if (applied.merge_command)
      toast(
        ["The commits are on a branch. To merge it: ", h("code", {}, applied.merge_command)],
        "warn",
      );
  }

  applyChosen() {
    const chosen = Object.fromEntries(
      this.chosenFiles().map((file) => [file.index, [...file.declined]]),
    );
    return this.apply({ review: this.review?.id, chosen: this.isAllChosen() ? undefined : chosen });
  }

  /** @param {ChangedFile} file */
  async applyAlone(file) {
    const text = [
      file.conflict &&
        h("p", {}, "All your own edits to it are overwritten. Undoing the apply brings them back."),
      file.protected &&
        h(
          "p",
          {},
          "Programs on this machine may then run what it says, outside any sandbox and without asking.",
        ),
    ];
    if (
      (await confirmation({
        title: `Apply ${file.path}?`,
        text,
        verb: file.conflict ? "Overwrite mine" : "Apply it",
      })) === null
    )
      return;
    await this.apply({
      review: file.review,
      chosen: { [file.index]: [] },
      force: file.conflict,
      include_protected: file.protected,
    });
  }

  /** @param {ChangedFile} file */
  async revert(file) {
    const text =
      "The workspace's changes to it are lost for good, unless a snapshot has them. Your own file stays as it is.";
    if (
      (await confirmation({ title: `Revert ${file.path}?`, text, verb: "Drop the changes" })) ===
      null
    )
      return;
    checkResult(await this.act("revert", { review: file.review, file: file.index }));
    await this.load(true);
    toast(`Reverted ${file.path}.`);
  }

  async undo() {
    const text =
      "Your files go back to what they were before it, and its changes wait here again. If you have edited them since, nothing is changed.";
    if (
      (await confirmation({ title: "Undo the last apply?", text, verb: "Undo", isSafe: true })) ===
      null
    )
      return;
    const undone = await call("undo", { workspace: this.screen.workspace });
    checkResult(undone);
    await this.load(true);
    toast(`Took back ${count(undone.total_changed, "file")}.`);
  }

  async showRequest() {
    const { workspace, signal } = this.screen;
    /** @type {import("./overview.js").Waiting} */
    const { applies } = await call("waiting", {}, signal);
    const asked = applies.find((each) => each.workspace_id === workspace);
    const decline = async () => {
      const reason = await confirmation({
        title: "Decline to apply?",
        text: "The changes stay in the workspace.",
        field: "What to tell the agent",
        verb: "Decline",
        isSafe: true,
      });
      if (reason !== null) await call("decline", { workspace, reason });
    };
    fill(
      this.request,
      asked &&
        h(
          "div",
          { class: "notice warn" },
          h(
            "span",
            {},
            `An agent asks you to apply ${asked.paths.join(", ") || "these changes"}. It is told what you apply.`,
          ),
          button("Decline…", decline, { "data-key": "decline" }),
        ),
    );
  }

  // What is being read never changes under the reader's eyes.
  async takeNews() {
    const {
      review,
      screen: { workspace, signal },
    } = this;
    if (!review?.files.length) return this.load();
    /** @type {string} */
    const digest = await call("digest", { workspace }, signal);
    if (review.digest && review === this.review && digest !== review.digest)
      fill(
        this.news,
        h(
          "div",
          { class: "notice warn" },
          h("span", {}, "The workspace has changed since you looked."),
          button("Show what is new", () => this.load(), { "data-key": "news" }),
        ),
      );
  }
}

/** @param {import("./api.js").Screen} screen */
export async function showReview(screen) {
  const { signal, workspace } = screen;
  const view = new ReviewScreen(screen);
  addEventListener("keydown", (event) => view.takeKey(event), { signal });
  await view
    .load()
    .catch((error) => fill(view.notes, h("div", { class: "notice bad" }, messageOf(error))));
  keepCurrent(["question", "answer"], () => view.showRequest(), signal);
  const check = keepCurrent([], () => view.takeNews(), signal);
  onEvent(
    (event) =>
      event.workspace_id === workspace &&
      (event.type === "files_changed" || event.kind === "apply" || event.kind === "snapshot") &&
      check(),
    signal,
  );
}
