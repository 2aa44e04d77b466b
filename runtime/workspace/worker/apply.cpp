#include "workspace/worker/apply.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/names.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"
#include "workspace/layers/baseline.h"
#include "workspace/worker/diff/merge_command.h"
#include "workspace/worker/diff/patch.h"
#include "workspace/worker/review.h"
#include "workspace/worker/transaction.h"
#include "workspace/worker/undo.h"

namespace sandboxd {
namespace {

// The chosen paths, and the folders above them.
struct Node {
  // Also set for a parent folder of a chosen path, if that folder differs.
  const Difference* difference = nullptr;
  bool chosen = false;
  // Some of its hunks are left out, so the workspace's version does not count as applied.
  bool is_partial = false;
  std::map<std::string, Node> children;

  [[nodiscard]] const FileVersion* result() const {
    return chosen && difference != nullptr && difference->result ? &*difference->result : nullptr;
  }

  Node* at(std::string_view path, bool create) {
    Node* node = this;
    for (const std::string_view name : split(path, '/')) {
      if (!create && !node->children.contains(std::string(name))) return nullptr;
      node = &node->children[std::string(name)];
    }
    return node;
  }
};

// True if everything now in the folder is chosen, so the whole folder may be removed.
Result<bool> is_emptied(const Tree& folder, const Node& node) {
  for (const std::string& name : TRY(folder.names())) {
    const auto child = node.children.find(name);
    if (child == node.children.end() || !child->second.chosen) return false;
    if (!TRY(is_emptied(TRY(folder.enter(name)), child->second))) return false;
  }
  return true;
}

// The fewest steps that make the current source match the workspace on the chosen paths.
struct ApplySteps {
  std::vector<Transaction::Step> steps;
  std::set<std::string> conflicts;
  bool operator==(const ApplySteps&) const = default;

  Result<> add_children(const Tree& source, const Tree& after, const std::string& folder,
                        const Node& parent) {
    for (const auto& [name, node] : parent.children)
      TRY(add(source, after, join_path(folder, name), node));
    return {};
  }

  Result<> add(const Tree& source, const Tree& after, const std::string& path, const Node& node) {
    const std::string name = name_of(path);
    const Found current = source.find(name);
    const Found wanted = after.find(name);
    if (!is_folder(current)) {
      // The workspace has a folder here, but the source no longer does.
      if (is_folder(wanted) && (node.difference == nullptr || node.difference->conflict))
        conflicts.insert(path);
      const bool is_there = node.result() != nullptr ? FileVersion::of(current) == *node.result()
                                                     : are_same(current, wanted).value_or(false);
      if ((node.chosen || is_folder(wanted)) && !is_there)
        steps.push_back({path, current.has_value(), wanted.has_value()});
      return {};
    }
    const Tree inside = TRY(source.enter(name));
    if (node.chosen && !is_folder(wanted)) {
      const bool emptied = TRY(is_emptied(inside, node));
      if (wanted && !emptied) conflicts.insert(path);
      if (wanted || emptied) {
        steps.push_back({path, true, wanted.has_value()});
        return {};
      }
    }
    TRY(add_children(inside, TRY(after.enter(name)), path, node));
    if (node.chosen && wanted && mode_of(wanted) != mode_of(current)) {
      const mode_t old_mode = current->status.st_mode & 07777;
      steps.push_back({.path = path,
                       .old_mode = old_mode,
                       .new_mode = (old_mode & 07000) | (mode_of(wanted) & 0777)});
    }
    return {};
  }
};

Failure changed_meanwhile() {
  return fail(ErrorKind::conflict, "the changes are no longer those that were reviewed",
              "review them again");
}

// It adds the paths of the workspace's files that it copies as they are to `copied`.
Result<> stage(const Tree& after, const std::string& path, const Node& node, const Folder& folder,
               const std::string& as, std::vector<std::string>& copied) {
  const std::string name = name_of(path);
  const Found entry = after.find(name);
  if (!entry) return {};
  if (entry->is_folder()) {
    TRY(folder.make_folder(as, S_IRWXU));
    const Folder made = TRY(folder.open_folder(as));
    const Tree inside = TRY(after.enter(name));
    for (const auto& [child_name, child] : node.children)
      TRY(stage(inside, join_path(path, child_name), child, made, child_name, copied));
    const mode_t inherited = made.status("")->st_mode & S_ISGID;
    return check(fchmod(made.get(), inherited | (mode_of(entry) & 0777)), "set the mode");
  }
  if (!node.chosen) return {};
  if (node.result() != nullptr) return node.result()->write(folder, as);
  TRY(copy_entry(*entry->folder, name, entry->status, folder, as));
  copied.push_back(path);
  const auto copy = folder.status(as);
  if (!copy || (copy->st_mode & kComparedBits) != node.difference->new_mode)
    return changed_meanwhile();
  // Set the time to now, so that build tools on the host see the file as newer than their outputs.
  return check(utimensat(folder.get(), as.c_str(), nullptr, AT_SYMLINK_NOFOLLOW), "set the time");
}

void keep_owner(const Folder& folder, const std::string& replaced, const std::string& staged) {
  const auto old = folder.status(replaced);
  if (!old) return;
  const auto file = folder.open_file(staged, O_RDONLY | O_NONBLOCK);
  if (file) best_effort(fchown(file->get(), old->st_uid, old->st_gid));
}

// Records the applied files in a clone's layer, which later changes are compared against.
Result<> record_in_layer(const Folder& layer, const Tree& before, const Tree& after,
                         const Tree& source, const Node& parent) {
  for (const auto& [name, node] : parent.children) {
    const Found wanted = after.find(name);
    const Found old = before.find(name);
    const bool stays_folder = is_folder(wanted) || (is_folder(old) && is_folder(source.find(name)));
    const bool had_entry = layer.status(name).has_value();
    if (!stays_folder) {
      if (!node.chosen || node.is_partial) continue;
      TRY(remove_tree(layer, name));
      TRY(wanted ? copy_entry(*wanted->folder, name, wanted->status, layer, name)
                 : make_whiteout(layer, name));
      continue;
    }
    const Tree old_inside = TRY(before.enter(name));
    if (!is_folder(old)) TRY(remove_tree(layer, name));
    if (!layer.status(name)) TRY(layer.make_folder(name, S_IRWXU));
    const Folder inside = TRY(layer.open_folder(name));
    if (had_entry && !is_folder(old)) TRY(make_opaque(inside));
    TRY(record_in_layer(inside, old_inside, TRY(after.enter(name)), TRY(source.enter(name)), node));
    TRY(check(fchmod(inside.get(),
                     mode_of(is_folder(wanted) && (node.chosen || !is_folder(old)) ? wanted : old) &
                         0777),
              "set a mode"));
  }
  return {};
}

// `node` is inside an applied step, so all of its chosen paths are now in the source.
Result<> note_applied(Baseline& baseline, const Folder& upper, const Folder& source,
                      const std::string& path, const Node& node, bool is_added,
                      const FileHashes& hashes) {
  const auto parent = upper.open_folder(parent_of(path));
  // The workspace has removed a folder above it, so neither side has it now.
  if (!parent) baseline.forget(path);
  if (!parent || node.is_partial) return {};
  const auto hash = node.result() == nullptr ? hashes.find(path) : hashes.end();
  TRY(baseline.note_applied(path, *parent, source.open_folder(parent_of(path)).value_or(Folder()),
                            is_added, hash == hashes.end() ? "" : hash->second));
  for (const auto& [name, child] : node.children)
    TRY(note_applied(baseline, upper, source, join_path(path, name), child, is_added, hashes));
  return {};
}

Result<> record_applied(const LayerStack& stack, const Comparison& comparison, Node& root,
                        const Transaction& transaction, bool is_automatic) {
  const std::vector<Transaction::Step>& steps = transaction.steps;
  if (!stack.record.is_live()) {
    return record_in_layer(TRY(Folder::create(stack.folder.applied())), comparison.before,
                           comparison.after, comparison.source, root);
  }
  Baseline baseline = Baseline::load(stack.folder, stack.record);
  const Folder upper = Folder::open(stack.folder.upper()).value_or(Folder());
  const Folder source = TRY(Folder::open(stack.record.source));
  const Node alone;
  for (const Transaction::Step& step : steps) {
    TRY(note_applied(baseline, upper, source, step.path,
                     step.adds ? *root.at(step.path, false) : alone, step.adds,
                     transaction.staged_hashes));
  }
  // An apply that follows each call mostly has nothing to write, and before the first command there
  // is no layer to prune.
  if (steps.empty() && (is_automatic || !path_exists(stack.folder.upper()))) return {};

  baseline.prune_due = true;
  return baseline.save(stack.folder.baseline());
}

// The new ctimes that an apply or its rollback causes must not pass for the user's edits.
Result<> note_before_moves(const LayerStack& stack, const Transaction& transaction) {
  if (!stack.record.is_live()) return {};
  Baseline baseline = Baseline::load(stack.folder, stack.record);
  const Folder source = TRY(Folder::open(stack.record.source));
  bool is_altered = false;
  for (const Transaction::Step& step : transaction.steps) {
    if (step.removes && baseline.note_before_move(step.path, source)) is_altered = true;
  }
  return is_altered ? baseline.save(stack.folder.baseline()) : Result<>();
}

void list(std::vector<std::string>& paths, const std::string& path) {
  if (paths.size() < kMostListed) paths.push_back(path.substr(0, 400));
}

void import_commits(const Review& review, const WorkspaceRecord& record, Applied& applied) {
  for (const Tip& tip : review.tips) {
    const auto branch = import_tip(tip, record.id);
    const bool is_main = tip.git_folder == (record.repository ? record.repository->git_folder
                                                              : record.source + "/.git");
    if (branch) {
      applied.branches.push_back(is_main ? *branch : cat(*branch, " in ", tip.git_folder));
      if (is_main && tip.branch.empty()) {
        const auto command =
            merge_command(tip, record.repository ? record.repository->own_folder : "", *branch);
        applied.merge_command = command.value_or("");
        if (!command) applied.warnings.push_back(command.error().describe());
        if (!applied.skipped.empty())
          applied.warnings.push_back(*branch + " may have the protected paths that were held back");
      }
    } else {
      applied.warnings.push_back(
          cat("the commits for ", tip.git_folder, " were not applied: ", branch.error().message));
    }
  }
}

// What an apply would do to the source as it is now. It holds pointers into itself, so it must not
// be copied.
struct PreparedApply {
  Review review;
  Node root;
  ApplySteps pending;
  std::vector<const Difference*> written;
  std::vector<std::string> skipped;

  static Result<PreparedApply> of(const ApplyParams& params) {
    const ApplyRequest& request = params.request;
    PreparedApply prepared{.review =
                               TRY(Review::of(params.stack, params.paths, request.is_automatic))};

    if (!request.digest.empty() && TRY(prepared.review.digest()) != request.digest)
      return changed_meanwhile();
    for (Difference* difference : prepared.review.chosen)
      TRY(prepared.choose_unless_declined(*difference, request));
    // The commits hold what was declined too.
    if (!request.declined.empty()) prepared.review.tips.clear();
    const Comparison& comparison = prepared.review.comparison;
    for (const Difference& difference : comparison.differences) {
      if (Node* node = prepared.root.at(difference.path, false)) node->difference = &difference;
    }
    TRY(prepared.pending.add_children(comparison.source, comparison.after, "", prepared.root));
    return prepared;
  }

  Result<> choose_unless_declined(Difference& difference, const ApplyRequest& request) {
    const auto declined = request.declined.find(difference.path);
    const bool is_partial = declined != request.declined.end();
    if (is_partial && declined->second.empty()) return {};
    // The files of a new .git are listed as that one folder.
    for (std::string above = parent_of(difference.path);
         difference.is_implied && difference.is_protected && !above.empty();
         above = parent_of(above)) {
      if (request.declined.contains(above)) return {};
    }
    if (is_partial)
      difference.result = TRY(without_hunks(review.comparison, difference, declined->second));
    choose(difference, request.include_protected);
    if (Node* node = is_partial ? root.at(difference.path, false) : nullptr)
      node->is_partial = true;
    return {};
  }

  void choose(const Difference& difference, bool include_protected) {
    if (difference.is_protected && !include_protected) {
      if (!difference.is_implied) list(skipped, difference.path);
      return;
    }
    // A new folder is created only if something inside it is applied.
    if (difference.is_implied && difference.is_folder() && difference.old_mode == 0 &&
        !difference.is_protected)
      return;
    root.at(difference.path, true)->chosen = true;
    if (difference.conflict) pending.conflicts.insert(difference.path);
    if (!difference.is_implied) written.push_back(&difference);
  }

  [[nodiscard]] bool is_refused(const ApplyRequest& request) const {
    return !pending.conflicts.empty() && !request.force;
  }
};

Result<> write_to_source(const ApplyParams& params, PreparedApply& prepared,
                         Transaction& transaction, Progress& progress,
                         std::vector<std::string>& warnings) {
  std::size_t staged = 0;
  std::vector<std::string> copied;
  const auto stage_step = [&](const Transaction::Step& step, const Folder& folder,
                              const std::string& as) -> Result<> {
    progress.report(
        [&] { return cat("prepared ", staged, " of ", transaction.steps.size(), " paths"); });
    ++staged;
    TRY(stage(TRY(prepared.review.comparison.after.enter(parent_of(step.path))), step.path,
              *prepared.root.at(step.path, false), folder, as, copied));
    keep_owner(folder, name_of(step.path), as);
    return {};
  };
  const auto keep_replaced = [&]() -> Result<> {
    // Verify the copies rather than the originals, so that a workload that evades the pause cannot
    // change what was reviewed.
    for (const std::string& path : copied) {
      const std::string& reviewed = prepared.root.at(path, false)->difference->hash;
      if (!reviewed.empty() && transaction.staged_hashes[path] != reviewed)
        return changed_meanwhile();
    }
    const std::set<std::string>& overwritten = prepared.pending.conflicts;
    // What the user has changed must not become a base. If this fails, a retry meets a conflict.
    if (overwritten.empty()) best_effort(note_before_moves(params.stack, transaction));
    const auto kept =
        keep_for_undo(params, transaction, {overwritten.begin(), overwritten.end()}, progress);
    if (kept) return {};
    // The user's overwritten edits would exist nowhere else.
    if (!overwritten.empty())
      return fail(kept.error().while_doing("your edits could not be kept for an undo"));
    warnings.push_back("this apply cannot be undone: " + kept.error().describe());
    return {};
  };
  const auto drop_undo = [&] {
    if (!params.undo.path.empty()) best_effort(remove_tree(params.undo.record()));
  };
  std::ranges::move(TRY(transaction.run(params.stack.folder.apply_journal(), params.request.force,
                                        {stage_step, keep_replaced, drop_undo})),
                    std::back_inserter(warnings));
  return {};
}

}  // namespace

Result<Applied> apply_changes(const ApplyParams& params, Progress progress) {
  const LayerStack& stack = params.stack;
  const ApplyRequest& request = params.request;
  const std::string journal = stack.folder.apply_journal();
  const Folder locked = TRY(Transaction::lock(stack.record.source));
  Applied applied{.warnings = TRY(Transaction::recover(journal, stack.record.source))};
  PreparedApply prepared = TRY(PreparedApply::of(params));
  Transaction transaction;
  transaction.source = stack.record.source;
  transaction.token = random_id("sandbox-apply");
  transaction.steps = prepared.pending.steps;
  if (!prepared.is_refused(request) && !request.dry_run &&
      std::ranges::count(transaction.steps, true, &Transaction::Step::removes) > 0) {
    // The search for conflicts must come after the fingerprints, or an edit between the two would
    // be seen by neither.
    TRY(transaction.fingerprint_source());
    const ApplySteps first = std::move(prepared.pending);
    prepared = TRY(PreparedApply::of(params));
    if (!prepared.is_refused(request) && prepared.pending != first)
      return in_context<Applied>(changed_during_apply("the source"), "nothing was applied");
  }
  const Review& review = prepared.review;
  const Comparison& comparison = review.comparison;
  applied.skipped = prepared.skipped;
  applied.ignored_files = comparison.ignored_files_beside(review.chosen);
  applied.git_changed = review.git_files > 0;
  std::ranges::copy(review.warnings, std::back_inserter(applied.warnings));
  for (const std::string& path : prepared.pending.conflicts) list(applied.conflicts, path);
  if (prepared.is_refused(request)) return applied;

  applied.count = prepared.written.size();
  for (const Difference* difference : prepared.written) {
    list(applied.paths, difference->path);
    if (difference->merged) list(applied.merged, difference->path);
  }
  for (const Tip& tip : review.tips) applied.commits += tip.new_commits;
  if (request.dry_run) return applied;

  if (!transaction.steps.empty())
    TRY(write_to_source(params, prepared, transaction, progress, applied.warnings));
  if (const auto recorded =
          record_applied(stack, comparison, prepared.root, transaction, request.is_automatic);
      !recorded) {
    applied.warnings.push_back("applied paths may still be listed as changes: " +
                               recorded.error().message);
  }
  import_commits(review, stack.record, applied);
  return applied;
}

}  // namespace sandboxd
