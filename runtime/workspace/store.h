// Workspaces on disk. Each is a folder, workspaces/ID, with its record in workspace.json and its
// changes in upper/. A folder without a record is the remains of a creation or removal.
#pragma once

#include "base/folder.h"

namespace sandboxd {

inline constexpr std::uint64_t kStateFormat = 1;

struct WorkspaceRecord {
  std::string id;
  std::string owner = "local";
  // A real path, or empty for a workspace that started with no files.
  std::string source;
  // The MCP client whose default workspace this is, if it is one.
  std::optional<std::string> default_for;
  // Milliseconds since 1970.
  std::int64_t created = unix_milliseconds();
};

Result<> check_workspace_id(std::string_view id);
// "PREFIX-" and eight random hex digits.
[[nodiscard]] std::string random_id(std::string_view prefix);

class WorkspaceStore {
 public:
  // Refuses, untouched, state that a newer version wrote.
  static Result<WorkspaceStore> open(const std::string& state_folder);

  // Passes over records that cannot be read, and keeps their files.
  Result<std::vector<WorkspaceRecord>> load_all(std::vector<Error>& problems) const;
  Result<> create(const WorkspaceRecord& record) const;
  Result<> save(const WorkspaceRecord& record) const;

  [[nodiscard]] std::string folder_of(const std::string& id) const;
  [[nodiscard]] std::string upper_of(const std::string& id) const {
    return folder_of(id) + "/upper";
  }

 private:
  explicit WorkspaceStore(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace sandboxd
