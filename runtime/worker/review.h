#pragma once

#include "worker/commits.h"
#include "worker/comparison.h"

namespace sandboxd {

// What a person is shown, and so what an apply of the same paths acts on.
struct Review {
  Comparison comparison;
  std::vector<Difference*> chosen;
  // Only if no path was named.
  std::vector<Tip> tips;
  std::uint64_t git_files = 0;
  std::vector<std::string> warnings;

  static Result<Review> of(const Stack& stack, const std::vector<std::string>& paths);
  // It also notes the hash of each chosen file.
  Result<std::string> digest();
};

// `patch` is a file to write to, or -1.
Result<Changes> list_changes(const ReviewOrder& order, int patch);

// Whatever else has been written since the order's snapshot counts as ignored.
Result<Changes> list_changes_since(const ReviewOrder& order);

}  // namespace sandboxd
