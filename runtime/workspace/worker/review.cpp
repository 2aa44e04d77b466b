#include "workspace/worker/review.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree/hash.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/diff/patch.h"
#include "workspace/worker/diff/path_matching.h"
#include "workspace/worker/snapshots.h"

namespace sandboxd {

namespace {

// Compares the staged content, not the bytes, because even `git status` rewrites the index.
bool index_differs(const Tree& before, const Tree& after, const std::string& folder) {
  const auto old = read_index(before, folder);
  const auto now = read_index(after, folder);
  return !old || !now || !now->stages_the_same_as(*old);
}

Result<bool> outer_repository_differs(const LayerStack& stack) {
  const Tree upper = TRY(Tree::open({stack.folder.git_upper()}));
  const std::string& own = stack.record.repository->own_folder;
  if (upper.find("objects") || upper.find("refs") || TRY(upper.find_path(join_path(own, "HEAD"))))
    return true;
  return TRY(upper.find_path(join_path(own, "index"))) &&
         index_differs(TRY(Tree::open(stack.git_lower)),
                       TRY(Tree::open(with_top_layer(stack.folder.git_upper(), stack.git_lower))),
                       own);
}

std::vector<std::string> ignored_roots(const Comparison& comparison) {
  constexpr std::size_t kMostRoots = 100;
  std::vector<std::string> roots;
  for (const Difference& difference : comparison.differences) {
    if (difference.ignored_from == 0 || difference.is_git_state || roots.size() == kMostRoots)
      continue;
    std::string root = difference.path.substr(0, difference.ignored_from);
    if (roots.empty() || roots.back() != root) roots.push_back(std::move(root));
  }
  return roots;
}

Result<Changes> write_one_side(const Review& review, const ReviewParams& params, int file) {
  if (review.chosen.empty()) return fail(ErrorKind::not_found, "that file has no changes any more");
  TRY(write_all(file, TRY(content_of_side(review.comparison, *review.chosen.front(),
                                          params.view == ReviewView::new_file))));
  return Changes{};
}

}  // namespace

Result<Review> Review::of(const LayerStack& stack, const PathPatterns& paths, bool is_quick) {
  Review review{.comparison = TRY(Comparison::of(stack, is_quick))};
  review.warnings = review.comparison.warnings;
  review.chosen = TRY(review.comparison.choose(paths));
  if (is_whole_project(paths))
    review.tips = find_new_tips(stack, review.comparison, review.warnings);
  for (const Difference& difference : review.comparison.differences) {
    if (!difference.is_git_state || difference.is_folder()) continue;
    const std::string name = name_of(difference.path);
    if (name == "index" ? index_differs(review.comparison.before, review.comparison.after,
                                        parent_of(difference.path))
                        : !name.starts_with("sharedindex."))
      ++review.git_files;
  }
  if (stack.record.repository && outer_repository_differs(stack).value_or(true)) ++review.git_files;
  return review;
}

Result<std::string> Review::digest() {
  Hasher hasher;
  for (Difference* difference : chosen) {
    if (const Found entry = difference->hash.empty()
                                ? TRY(comparison.after.find_path(difference->path))
                                : Found()) {
      difference->hash = TRY(hash_of(*entry->folder, entry->name, entry->status.st_mode));
    }
    // Include the source content that a forced apply would overwrite.
    if (const Found theirs =
            difference->conflict ? TRY(comparison.source.find_path(difference->path)) : Found()) {
      hasher.add_field(
          hash_of(*theirs->folder, theirs->name, theirs->status.st_mode).value_or("unreadable"));
    }
    if (difference->result) hasher.add_field(difference->result->content);
    hasher.add_field(difference->path);
    hasher.add_field(cat(difference->old_mode, ' ', difference->new_mode, ' ', difference->hash));
  }
  for (const Tip& tip : tips) hasher.add_field(cat(tip.commit, tip.git_folder));
  return std::move(hasher).hex();
}

Result<Changes> list_changes(const ReviewParams& params, int patch) {
  constexpr std::size_t kLargestWithoutPreview = 200;
  constexpr std::size_t kPreviewed = 20;
  const bool is_for_page = params.view != ReviewView::none;
  Review review = TRY(Review::of(params.stack, params.paths, params.is_quick || is_for_page));
  review.comparison.shows_overwrites = is_for_page;
  if (params.view == ReviewView::old_file || params.view == ReviewView::new_file)
    return write_one_side(review, params, patch);
  const bool is_preview =
      params.view == ReviewView::preview && review.chosen.size() > kLargestWithoutPreview;
  if (is_preview) review.chosen.resize(kPreviewed);
  Changes changes{.ignored_files = review.comparison.ignored_files_beside(review.chosen),
                  .git_files = review.git_files,
                  .source = params.stack.record.source,
                  .warnings = review.warnings};
  if (is_for_page) changes.ignored = ignored_roots(review.comparison);
  if (params.for_person) describe_for_person(review.comparison, review.chosen);
  if (patch >= 0)
    std::ranges::move(TRY(write_patch(patch, review.comparison, review.chosen, params.patch_prefix,
                                      !is_for_page)),
                      std::back_inserter(changes.warnings));
  if (params.with_digest && !is_preview) changes.digest = TRY(review.digest());
  std::size_t listed_bytes = 0;
  for (const Difference* difference : review.chosen) {
    if (difference->is_implied) continue;
    listed_bytes += difference->path.size();
    if (++changes.count <= kMostListed && listed_bytes < 2 * kMiB)
      changes.listed.push_back(static_cast<const Change&>(*difference));
  }
  for (const Tip& tip : review.tips) changes.commits += tip.new_commits;

  return changes;
}

Result<Changes> list_changes_since(const ReviewParams& params) {
  const WrittenPaths written = TRY(written_since(params.stack.folder, params.since));
  Changes changes{.ignored_files = written.elsewhere};
  if (written.present.empty() && written.gone.empty()) return changes;
  const auto was_written = [&](std::string path) {
    while (!path.empty() && !written.present.contains(path)) path = parent_of(path);
    return !path.empty();
  };
  for (Change& change : TRY(list_changes(params, -1)).listed) {
    if (was_written(change.path) && !written.gone.contains(change.path))
      changes.listed.push_back(std::move(change));
  }
  changes.ignored_files +=
      written.present.size() - std::min(written.present.size(), changes.listed.size());
  for (const std::string& path : written.gone)
    changes.listed.push_back({.path = path, .status = ChangeStatus::deleted});
  changes.count = changes.listed.size();
  changes.listed.resize(std::min(changes.listed.size(), kMostListed));
  return changes;
}

}  // namespace sandboxd
