#pragma once

#include "git/index.h"
#include "workspace/worker/diff/libgit.h"

namespace sandboxd {

// The commits of a real repository, by their ids as text.
class CommitHistory {
 public:
  static Result<CommitHistory> open(const std::string& git_folder);

  // Whether `ancestor` is `commit` or one of its ancestors. False if either cannot be read.
  [[nodiscard]] bool contains(const std::string& commit, const std::string& ancestor) const;
  // The index that has just the commit's files.
  [[nodiscard]] Result<GitIndex> index_of(const std::string& commit) const;

 private:
  CommitHistory(GitOwned<git_odb> database, GitOwned<git_repository> reader)
      : database_(std::move(database)), reader_(std::move(reader)) {}

  GitOwned<git_odb> database_;
  GitOwned<git_repository> reader_;
};

// One line of HEAD's reflog.
struct HeadMove {
  std::string old_id;
  std::string new_id;
  // Seconds since 1970.
  std::int64_t time = 0;
  // For a checkout, the branch (or id) that was left and the one that was entered.
  std::string left;
  std::string entered;
  bool operator==(const HeadMove&) const = default;
};
// Returns the entries oldest first.
[[nodiscard]] std::vector<HeadMove> parse_reflog(std::string_view text);

}  // namespace sandboxd
