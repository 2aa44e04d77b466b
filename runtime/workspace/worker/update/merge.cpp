#include "base/tree/tree_usage.h"
#include "workspace/worker/diff/comparison.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/snapshots.h"
#include "workspace/worker/update/tasks.h"

namespace sandboxd {

namespace {

// One path in one tree.
struct Place {
  Found entry;
  Tree inside;

  [[nodiscard]] Result<Place> child(const std::string& name) const {
    return Place{inside.find(name), TRY(inside.enter(name))};
  }
};

// With `ignores_index`, git's index counts by what it stages, since even `git status` rewrites it.
Result<bool> have_same_tree(const Place& first, const Place& second, bool ignores_index = false,
                            int depth = 0) {
  if (depth > kDeepestTree || !are_same(first.entry, second.entry).value_or(false)) return false;
  for (const std::string& name : TRY(first.inside.names_apart_from(second.inside))) {
    if (ignores_index && name == "index") {
      const auto one = read_index(first.inside);
      const auto other = read_index(second.inside);
      if (one && other && one->stages_the_same_as(*other)) continue;
    }
    if (!TRY(have_same_tree(TRY(first.child(name)), TRY(second.child(name)), ignores_index,
                            depth + 1)))
      return false;
  }
  return true;
}

class WorkspaceMerge {
 public:
  WorkspaceMerge(const UpdateParams& params, LayerUpdate& update)
      : params_(params), other_(*params.from), update_(update) {}

  Result<Updated> run() {
    const bool has_ancestor = !params_.ancestor.empty();
    const std::string ancestor = params_.stack.folder.incoming() + "/ancestor";
    if (has_ancestor) unchanged_ = TRY(unpack_ancestor(params_.ancestor, other_.folder, ancestor));
    const Tree base = TRY(Tree::open(
        with_top_layer(has_ancestor ? join_path(ancestor, kProjectLayer) : other_.folder.applied(),
                       other_.lower)));
    from_ = TRY(Tree::open(with_top_layer(other_.folder.upper(), other_.lower)));
    if (other_.record.follows_source())
      other_baseline_ = Baseline::load(other_.folder, other_.record);
    TRY(merge_children("", {.inside = base}, {.inside = from_}, {.inside = update_.shown}));

    if (other_.record.repository) {
      const Tree then = TRY(
          Tree::open(has_ancestor ? with_top_layer(join_path(ancestor, kGitLayer), other_.git_lower)
                                  : other_.git_lower));
      const Tree now = TRY(Tree::open(with_top_layer(other_.folder.git_upper(), other_.git_lower)));
      if (!TRY(have_same_tree({.inside = then}, {.inside = now}, true))) leave_git(".git");
    }
    return std::move(result_);
  }

 private:
  Result<> merge_children(const std::string& folder, const Place& base, const Place& from,
                          const Place& into) {
    if (std::cmp_greater(std::ranges::count(folder, '/'), kDeepestTree))
      return invalid(folder.substr(0, 80) + "... nests too deeply");
    for (const std::string& name : TRY(from.inside.names_apart_from(base.inside))) {
      const std::string path = join_path(folder, name);
      if (!unchanged_.contains(path) && std::ranges::count(other_.hidden, path) == 0)
        TRY(merge(path, TRY(base.child(name)), TRY(from.child(name)), TRY(into.child(name))));
    }
    return {};
  }

  Result<> merge(const std::string& path, const Place& base, const Place& from, const Place& into) {
    if (name_of(path) == ".git" && is_folder(base.entry) && is_folder(from.entry)) {
      if (!TRY(have_same_tree(base, from, true))) leave_git(path);
      return {};
    }
    if (is_folder(from.entry) && is_folder(into.entry)) {
      if (mode_of(from.entry) != mode_of(base.entry) && mode_of(into.entry) == mode_of(base.entry))
        TRY(update_.set_folder_mode(path, mode_of(from.entry)));
      return merge_children(path, base, from, into);
    }
    if (TRY(is_unchanged(path, base, from)) || TRY(have_same_tree(from, into))) return {};
    // A path that is in conflict with the source has no base to merge from.
    if (is_behind_source(path, from.entry)) return conflict(path);

    if (TRY(have_same_tree(base, into))) {
      TRY(update_.assign(path, from_, {.is_new = true}));
    } else if (const auto merged =
                   merge_files(FileVersion::of(base.entry), FileVersion::of(from.entry),
                               FileVersion::of(into.entry))) {
      TRY(update_.write(path, *merged, LayerStep::Showing::replaced));
      if (result_.merged.size() < kMostListed) result_.merged.push_back(path);
    } else {
      return conflict(path);
    }
    result_.add(path);
    return note_base(path);
  }

  [[nodiscard]] Result<bool> is_unchanged(const std::string& path, const Place& base,
                                          const Place& from) const {
    if (unchanged_.contains(path)) return true;
    if (std::ranges::empty(beneath(unchanged_, path))) return have_same_tree(base, from);
    if (mode_of(base.entry) != mode_of(from.entry)) return false;
    for (const std::string& name : TRY(from.inside.names_apart_from(base.inside))) {
      if (!TRY(is_unchanged(join_path(path, name), TRY(base.child(name)), TRY(from.child(name)))))
        return false;
    }
    return true;
  }

  [[nodiscard]] bool is_behind_source(const std::string& path, const Found& entry) const {
    if (!other_baseline_ || !other_baseline_->notes.contains(path)) return false;
    const Found theirs = update_.source.find_path(path).value_or(Found());
    return !(is_folder(entry) && is_folder(theirs)) &&
           other_baseline_->source_has_changed(path, folder_of(theirs), status_of(theirs));
  }

  // The change rests on what the other workspace saw of the source.
  Result<> note_base(const std::string& path) {
    if (!update_.baseline || !update_.is_replaced(path)) return {};
    const Folder source = TRY(Folder::open(params_.stack.record.source));
    update_.baseline->note_missing(parent_of(path), source, seen_at(parent_of(path)));
    if (other_baseline_ && other_baseline_->notes.contains(path)) {
      const auto& theirs = other_baseline_->notes;
      update_.baseline->notes.insert(*theirs.find(path));
      update_.baseline->notes.insert(theirs.lower_bound(path + '/'),
                                     theirs.lower_bound(path + '0'));
    }
    if (update_.baseline->notes.contains(path)) return {};
    update_.baseline->note_missing(path, source, seen_at(path));
    // So it keeps that time, and a later edit beneath it stays a conflict.
    if (!TRY(from_.find_path(path))) update_.baseline->notes[path].hides = true;
    return {};
  }

  // A clone notes no such time, so all that the source has may be newer.
  [[nodiscard]] std::int64_t seen_at(const std::string& path) const {
    return other_baseline_ ? other_baseline_->since_of(path) : 0;
  }

  Result<> conflict(const std::string& path) {
    if (result_.conflicts.size() < kMostListed) result_.conflicts.push_back(path.substr(0, 400));
    return {};
  }

  void leave_git(const std::string& path) {
    if (params_.is_last) result_.conflicts.push_back(path);
    result_.warnings.push_back(cat("commits and staged changes in ", path,
                                   " are not merged; sandbox-ctl apply ", other_.record.id,
                                   " brings its commits to the project"));
  }

  const UpdateParams& params_;
  const LayerStack& other_;
  LayerUpdate& update_;
  Tree from_;
  // The files that the ancestor's layer lacks, since the other workspace still has them as they
  // were.
  std::set<std::string> unchanged_;
  std::optional<Baseline> other_baseline_;
  Updated result_;
};

}  // namespace

Result<Updated> merge_workspace(const UpdateParams& params, LayerUpdate& update) {
  if (!params.from) return invalid("there is no workspace to merge");
  return WorkspaceMerge(params, update).run();
}

}  // namespace sandboxd
