#include "workspace/worker/diff/history.h"

#include <algorithm>

namespace sandboxd {
namespace {

Result<git_oid> parse_id(const std::string& text) {
  git_oid id{};
  if (text.size() != GIT_OID_HEXSZ) return invalid("it is no SHA-1 id");
  TRY(check_git(git_oid_fromstr(&id, text.c_str())));
  return id;
}

}  // namespace

Result<CommitHistory> CommitHistory::open(const std::string& git_folder) {
  auto database = TRY(git_make(git_odb_free, git_odb_open, (git_folder + "/objects").c_str()));
  auto reader = TRY(git_make(git_repository_free, git_repository_wrap_odb, database.get()));
  return CommitHistory(std::move(database), std::move(reader));
}

bool CommitHistory::contains(const std::string& commit, const std::string& ancestor) const {
  const auto later = parse_id(commit);
  const auto earlier = parse_id(ancestor);
  return later && earlier &&
         (commit == ancestor || git_graph_descendant_of(reader_.get(), &*later, &*earlier) == 1);
}

Result<GitIndex> CommitHistory::index_of(const std::string& commit) const {
  const git_oid id = TRY(parse_id(commit));
  const auto found = TRY(git_make(git_commit_free, git_commit_lookup, reader_.get(), &id));
  const auto tree = TRY(git_make(git_tree_free, git_commit_tree, found.get()));
  const auto listing = TRY(git_make(git_index_free, git_index_new));
  TRY(check_git(git_index_read_tree(listing.get(), tree.get())));
  GitIndex index;
  for (std::size_t number = 0; const auto* entry = git_index_get_byindex(listing.get(), number);
       ++number) {
    index.entries.push_back(
        {entry->path, entry->mode, {reinterpret_cast<const char*>(entry->id.id), GIT_OID_RAWSZ}});
  }
  return index;
}

std::vector<HeadMove> parse_reflog(std::string_view text) {
  std::vector<HeadMove> moves;
  for (const std::string_view line : split(text, '\n')) {
    // The format is OLD NEW NAME <EMAIL> TIME ZONE, then a tab and the message.
    const std::size_t tab = std::min(line.find('\t'), line.size());
    const auto fields = split(line.substr(0, tab), ' ');
    if (fields.size() < 4) continue;
    moves.push_back({std::string(fields[0]), std::string(fields[1]),
                     parse_number<std::int64_t>(fields[fields.size() - 2]).value_or(0)});
    if (const auto words = split(line.substr(tab), ' ');
        words.size() == 6 && words[0] == "\tcheckout:") {
      moves.back().left = words[3];
      moves.back().entered = words[5];
    }
  }
  return moves;
}

}  // namespace sandboxd
