#include "workspace/worker/diff/comparison.h"

#include "base/path.h"
#include "base/tree/tree_usage.h"
#include "git/ignore_rules.h"
#include "workspace/layers/baseline.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/diff/path_matching.h"

namespace sandboxd {
namespace {

// The state that a folder passes down to everything beneath it.
struct InheritedState {
  std::size_t ignored_from = 0;
  bool is_protected = false;
  // The path length of the enclosing .git folder, or 0 if there is none.
  std::size_t git_from = 0;
  bool git_is_new = false;
  bool git_is_gone = false;
  bool moved_in = false;
  int depth = 0;
};

Result<ChangeStatus> kind_of_change(const Found& before, Found after) {
  if (!before || !after) return before ? ChangeStatus::deleted : ChangeStatus::added;
  if (((mode_of(before) ^ mode_of(after)) & S_IFMT) != 0) return ChangeStatus::type_changed;
  if (mode_of(before) == mode_of(after)) return ChangeStatus::modified;
  after->status.st_mode = before->status.st_mode;
  return are_same(before, after).value_or(false) ? ChangeStatus::mode_changed
                                                 : ChangeStatus::modified;
}

class Walk {
 public:
  Walk(const LayerStack& stack, Comparison& into, bool is_quick)
      : stack_(stack), into_(into), is_quick_(is_quick), protected_(stack.record.protect_on_apply) {
    const WorkspaceRecord& record = stack.record;
    if (record.is_live()) baseline_ = Baseline::load(stack.folder, record);
    if (record.repository) prefix_ = relative_to(record.source, record.repository->top);
    const auto git = record.repository ? Tree::open(stack.git_lower) : into.before.enter(".git");
    ignored_.add("", stack.global_ignore_rules);
    if (git) ignored_.add("", git->text_of("info/exclude"));
    for (const auto& [folder, text] : stack.outer_ignore_files) ignored_.add(folder, text);
  }

  Result<> enter(const Tree& before, const Tree& after, const Tree& source,
                 const std::string& folder, const InheritedState& state) {
    if (state.depth > kDeepestTree)
      return fail(ErrorKind::resource_limit,
                  folder.substr(0, 80) + "... nests too deeply to compare",
                  "delete it in the workspace");
    const std::size_t rules = ignored_.size();
    // A deleted folder's own rules still say which of its files were ignored.
    ignored_.add(
        join_path(prefix_, folder),
        (after.find(".gitignore") || folder.empty() ? after : before).text_of(".gitignore"));
    for (const std::string& name : TRY(after.names_apart_from(before))) {
      const std::string path = join_path(folder, name);
      if (std::ranges::count(stack_.hidden, path) == 0)
        TRY(visit(before, after, source, path, state));
    }
    ignored_.truncate(rules);
    return {};
  }

 private:
  Result<> visit(const Tree& before, const Tree& after, const Tree& source, const std::string& path,
                 const InheritedState& above) {
    const std::string name = name_of(path);
    const Found old = before.find(name);
    const Found now = after.find(name);
    // An unreadable source file counts as different, which apply will report as a conflict.
    bool differs = !are_same(old, now).value_or(false);
    // The difference comes from the user's edit of the source, not from the workspace.
    if (differs && baseline_ && baseline_->is_as_noted(path, folder_of(now), status_of(now))) {
      if (!is_folder(now)) return {};
      differs = false;
    }
    const bool has_children = is_folder(old) || is_folder(now);
    if (!differs && !has_children) return {};

    const InheritedState state = state_of(path, old, now, above);
    const std::size_t position = into_.differences.size();
    if (differs) {
      Difference difference = TRY(describe(path, old, now, state));
      if (!difference.is_git_state)
        difference.conflict =
            (state.moved_in && !now) || is_conflict(path, old, now, source.find(name));
      if (difference.conflict && state.git_from == 0)
        merge(difference, old, now, source.find(name));
      into_.differences.push_back(std::move(difference));
    }
    if (!has_children) return {};
    if (is_quick_ && state.ignored_from == path.size() && is_folder(now) &&
        !is_tracked(path, false, true))
      return {};
    TRY(enter(TRY(before.enter(name)), TRY(after.enter(name)), TRY(source.enter(name)), path,
              state));
    if (into_.differences.size() == position + (differs ? 1 : 0)) return {};

    const bool is_git_folder = state.git_from == path.size();
    if (is_git_folder && is_folder(old) && is_folder(now)) into_.git_folders.push_back(path);
    if (differs && (!old || !now) && !is_git_folder) into_.differences[position].is_implied = true;
    return {};
  }

  InheritedState state_of(const std::string& path, const Found& old, const Found& now,
                          InheritedState state) const {
    ++state.depth;
    if (state.git_from != 0) return state;
    if (baseline_ && is_folder(old) && baseline_->may_have_moved_in(path, old->status))
      state.moved_in = true;
    const bool folder = is_folder(now ? now : old);
    if (state.ignored_from == 0 && ignored_.matches(join_path(prefix_, path), folder))
      state.ignored_from = path.size();
    state.is_protected = state.is_protected || protected_.matches(path, mode_of(now ? now : old));
    if (lowercase(name_of(path)) == ".git") {
      state.git_from = path.size();
      state.git_is_new = !is_folder(old);
      state.git_is_gone = is_folder(old) && !is_folder(now);
    }
    return state;
  }

  Result<Difference> describe(const std::string& path, const Found& old, const Found& now,
                              const InheritedState& state) {
    Difference difference;
    difference.path = path;
    difference.status = TRY(kind_of_change(old, now));
    difference.old_mode = mode_of(old);
    difference.new_mode = mode_of(now);
    if (now && !now->is_folder()) difference.size = static_cast<std::uint64_t>(now->status.st_size);
    difference.modified = nanoseconds_of((now ? now : old)->status.st_mtim);
    difference.is_protected = state.is_protected;
    difference.ignored_from = state.ignored_from;
    if (state.git_from != 0) {
      difference.is_protected =
          state.git_is_new ||
          (!state.git_is_gone && is_git_control_file(path.substr(state.git_from)));
      difference.is_git_state = !difference.is_protected;
      difference.is_implied = state.git_is_new && path.size() > state.git_from;
    } else if (state.ignored_from != 0 && !difference.is_folder() &&
               is_tracked(path, old.has_value())) {
      difference.ignored_from = 0;
    }
    return difference;
  }

  bool is_conflict(const std::string& path, const Found& old, const Found& now,
                   const Found& current) const {
    if (baseline_)
      return baseline_->source_has_changed(path, folder_of(current), status_of(current));
    return !are_same(current, old).value_or(false) && !are_same(current, now).value_or(false);
  }

  void merge(Difference& difference, const Found& old, const Found& now,
             const Found& current) const {
    if (!S_ISREG(mode_of(now)) || !S_ISREG(mode_of(current))) return;
    const auto base =
        baseline_ ? base_of(*baseline_, MergeBases(stack_.folder), difference.path, now, current)
                  : FileVersion::of(old);
    difference.result = merge_files(base, FileVersion::of(now), FileVersion::of(current));
    if (!difference.result) return;
    difference.conflict = false;
    difference.merged = true;
    difference.old_mode = mode_of(current);
    difference.new_mode = difference.result->mode;
    difference.size = difference.result->content.size();
  }

  // git does not ignore tracked files. The index is large, so it is read only when needed.
  bool is_tracked(const std::string& path, bool existed, bool is_folder = false) {
    const auto& repository = stack_.record.repository;
    const auto lists = [&](std::optional<Result<GitIndex>>& index,
                           const std::vector<std::string>& layers) {
      if (!index) {
        const auto top = Tree::open(layers);
        index = top ? read_index(*top, repository ? repository->own_folder : ".git")
                    : fail(top.error());
      }
      const std::string whole = join_path(prefix_, path);
      if (*index) return is_folder ? (*index)->tracks_any_in(whole) : (*index)->tracks(whole);
      if (into_.warnings.empty()) {
        into_.warnings.push_back(index->error().message +
                                 ", so ignored files that the source has are listed too");
      }
      return existed || is_folder;
    };
    const std::vector<std::string>& lower = repository ? stack_.git_lower : stack_.lower;
    return (existed && lists(tracked_before_, lower)) ||
           lists(tracked_here_,
                 with_top_layer(repository ? stack_.folder.git_upper() : stack_.folder.upper(),
                                lower));
  }

  const LayerStack& stack_;
  Comparison& into_;
  bool is_quick_;
  ProtectedPaths protected_;
  IgnoreRules ignored_;
  // The project's path relative to the top of its work tree.
  std::string prefix_;
  std::optional<Baseline> baseline_;
  std::optional<Result<GitIndex>> tracked_before_;
  std::optional<Result<GitIndex>> tracked_here_;
};

// Lists files that were moved to an ignored name, which would otherwise appear only as deletions.
// They are found by modification time, which a move preserves.
void list_moved_files(Comparison& comparison) {
  std::multimap<std::int64_t, const Difference*> deleted;
  for (const Difference& difference : comparison.differences) {
    if (difference.new_mode == 0 && S_ISREG(difference.old_mode) && difference.ignored_from == 0 &&
        !difference.is_git_state)
      deleted.emplace(difference.modified, &difference);
  }
  for (Difference& difference : comparison.differences) {
    if (difference.ignored_from == 0 || !S_ISREG(difference.new_mode)) continue;
    // Limit the candidates, because files unpacked from an archive often share one time.
    constexpr int kMostTried = 64;
    auto [from, end] = deleted.equal_range(difference.modified);
    for (int tried = 0; from != end && tried < kMostTried && difference.ignored_from != 0;
         ++from, ++tried) {
      const Found old = comparison.before.find_path(from->second->path).value_or(Found());
      if (are_same(old, comparison.after.find_path(difference.path).value_or(Found()))
              .value_or(false))
        difference.ignored_from = 0;
    }
  }
}

}  // namespace

std::vector<std::string> with_top_layer(std::string top, std::vector<std::string> lower) {
  lower.insert(lower.begin(), std::move(top));
  return lower;
}

Result<Comparison> Comparison::of(const LayerStack& stack, bool is_quick) {
  const std::string& source = stack.record.source;
  Comparison comparison{
      .before = TRY(Tree::open(with_top_layer(stack.folder.applied(), stack.lower))),
      .after = TRY(Tree::open(with_top_layer(stack.folder.upper(), stack.lower))),
      .source = source.empty() ? Tree() : TRY(Tree::open({source}))};
  TRY(Walk(stack, comparison, is_quick)
          .enter(comparison.before, comparison.after, comparison.source, "", {}));
  // A file may have been moved into a folder that was passed over.
  const auto is_deleted = [](const Difference& one) {
    return one.new_mode == 0 && !one.is_git_state && one.ignored_from == 0;
  };
  if (is_quick && std::ranges::any_of(comparison.differences, is_deleted)) return of(stack);
  list_moved_files(comparison);
  return comparison;
}

Result<std::vector<Difference*>> Comparison::choose(const PathPatterns& paths) {
  std::vector<std::string_view> changed;
  for (const Difference& difference : differences) {
    if (!difference.is_git_state) changed.push_back(difference.path);
  }
  std::ranges::sort(changed);
  const PathMatcher matcher = TRY(PathMatcher::of(paths, changed));
  std::vector<Difference*> chosen;
  for (Difference& difference : differences) {
    if (!difference.is_git_state && matcher.selects(difference.path, difference.ignored_from))
      chosen.push_back(&difference);
  }
  return chosen;
}

std::uint64_t Comparison::ignored_files_beside(const std::vector<Difference*>& chosen) const {
  const auto counts = [](const Difference& difference) {
    return difference.ignored_from != 0 && !difference.is_implied && !difference.is_git_state;
  };
  return static_cast<std::uint64_t>(
      std::ranges::count_if(differences, counts) -
      std::ranges::count_if(chosen, [&](const Difference* one) { return counts(*one); }));
}

}  // namespace sandboxd
