#pragma once

#include "workspace/worker/diff/commits.h"
#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

// The changes that the user is shown. An apply of the same paths acts on the same changes.
struct Review {
  Comparison comparison;
  std::vector<Difference*> chosen;
  // Filled only if the whole project is reviewed.
  std::vector<Tip> tips;
  std::uint64_t git_files = 0;
  std::vector<std::string> warnings;

  static Result<Review> of(const LayerStack& stack, const PathPatterns& paths, bool is_quick);
  // Also stores the hash of each chosen file in its Difference, unless a patch has.
  Result<std::string> digest();
};

// `patch` is a file to write to, or -1.
Result<Changes> list_changes(const ReviewParams& params, int patch);

// Lists the changes since the snapshot `params.since`. Any other path written since then counts as
// ignored.
Result<Changes> list_changes_since(const ReviewParams& params);

}  // namespace sandboxd
