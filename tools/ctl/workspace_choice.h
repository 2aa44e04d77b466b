#pragma once

#include "ipc/workspace_messages.h"
#include "policy/locations.h"

namespace sandboxd {

inline constexpr const char* kUsualWorkspaceHelp =
    "The workspace [this project's, or this folder's latest]";

// Works out which workspace a person means, and says which it took unless they gave its whole id.
class WorkspaceChoice {
 public:
  static Result<WorkspaceChoice> load(const Locations& locations);

  // An id, or the start of only one. Any other text is left for the daemon to refuse.
  [[nodiscard]] Result<std::string> named(const std::string& id) const;
  [[nodiscard]] Result<std::string> quietly_named(const std::string& id) const;
  // For a command that destroys, or that knows removed workspaces too. A name that a person chose
  // must then be whole, or `rm try` would remove "try-2" once "try" is gone.
  [[nodiscard]] Result<std::string> named_exactly(const std::string& id) const;
  // Without an id, it is this project's workspace, or else the latest one here or above.
  [[nodiscard]] Result<std::string> named_or_usual(const std::optional<std::string>& id) const;

  struct WithPaths {
    std::string id;
    std::vector<std::string> paths;
    // The first path, if it may have been meant as an id.
    std::string doubtful;

    // Says so, if the daemon has found no change at such a path.
    [[nodiscard]] Error explain(const Error& error) const;
  };
  // For `[ID] [PATH...]`.
  [[nodiscard]] Result<WithPaths> with_paths(std::vector<std::string> words) const;

  [[nodiscard]] const std::vector<WorkspaceInfo>& all() const { return all_; }
  // Its source is the current folder, or one above it.
  [[nodiscard]] bool is_here(const WorkspaceInfo& workspace) const;
  // Empty if it has been deleted.
  [[nodiscard]] const std::string& current_folder() const { return here_; }

 private:
  [[nodiscard]] std::vector<std::string> starting_with(const std::string& text) const;

  // Null if there is none.
  [[nodiscard]] Result<const WorkspaceInfo*> usual() const;
  [[nodiscard]] bool has_changed(const WorkspaceInfo* workspace, const std::string& path) const;
  [[nodiscard]] bool is_meant_as_id(const std::string& word, const WorkspaceInfo* usual) const;
  [[nodiscard]] std::string from_here(const std::string& word,
                                      const WorkspaceInfo& workspace) const;

  Locations locations_;
  std::string here_;
  std::vector<WorkspaceInfo> all_;
};

}  // namespace sandboxd
