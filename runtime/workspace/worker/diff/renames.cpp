#include "workspace/worker/diff/renames.h"

#include <git2/sys/hashsig.h>

#include <ranges>

#include "workspace/worker/diff/libgit.h"

namespace sandboxd {

namespace {

// Each added file is compared with each deleted one.
constexpr std::size_t kMostCandidates = 1000;
constexpr int kLeastSimilarity = 50;
constexpr int kSameContent = 101;

struct Candidate {
  Difference* difference;
  std::size_t content_hash;
  GitOwned<git_hashsig> signature;

  [[nodiscard]] int similarity(const Candidate& other) const {
    if (content_hash == other.content_hash) return kSameContent;
    return git_hashsig_compare(signature.get(), other.signature.get());
  }
};

std::vector<Candidate> candidates_in(const Tree& tree, const std::vector<Difference*>& chosen,
                                     ChangeStatus status) {
  std::vector<Candidate> found;
  for (Difference* difference : chosen) {
    // A conflict or a protected path must stay in sight under its own name.
    if (difference->status != status || difference->is_implied || difference->conflict ||
        difference->is_protected || found.size() == kMostCandidates)
      continue;
    const auto file = FileVersion::of(tree.find_path(difference->path).value_or(Found()));
    if (!file || file->content.empty()) continue;
    auto signature = git_make(git_hashsig_free, git_hashsig_create, file->content.data(),
                              file->content.size(), GIT_HASHSIG_ALLOW_SMALL_FILES);
    if (signature)
      found.push_back({difference, std::hash<std::string>{}(file->content), std::move(*signature)});
  }
  return found;
}

}  // namespace

void find_renames(const Comparison& comparison, const std::vector<Difference*>& chosen) {
  const std::vector<Candidate> deleted =
      candidates_in(comparison.before, chosen, ChangeStatus::deleted);
  if (deleted.empty()) return;
  // The most similar pairs come first.
  std::multimap<int, std::pair<Difference*, Difference*>, std::greater<>> pairs;
  for (const Candidate& added : candidates_in(comparison.after, chosen, ChangeStatus::added)) {
    for (const Candidate& old : deleted) {
      if (const int score = added.similarity(old); score >= kLeastSimilarity)
        pairs.insert({score, {old.difference, added.difference}});
    }
  }
  for (const auto& [old, added] : std::views::values(pairs)) {
    if (old->is_implied || !added->renamed_from.empty()) continue;
    added->renamed_from = old->path;
    old->is_implied = true;
  }
}

}  // namespace sandboxd
