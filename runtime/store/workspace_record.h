#pragma once

#include "model/keys.h"
#include "model/repository.h"
#include "model/workspace_options.h"
#include "policy/caller.h"

namespace sandboxd {

inline constexpr std::size_t kLongestLastCommand = 200;

// What a workspace's workspace.json holds.
struct WorkspaceRecord {
  std::string id;
  // Empty if the stored record is damaged. Then only its id and times are known.
  std::string owner = kLocalOwner;
  // A real path, or empty for a workspace that started with no files.
  std::string source;
  // With no source, this is the folder from which `sandbox-run --continue` finds the workspace.
  std::string started_in;
  // The MCP client whose default workspace this is, if it is one.
  std::optional<std::string> default_for;
  // The frozen copies of the source and of its outer repository, topmost first. A live workspace
  // has none.
  std::vector<std::string> bases;
  std::vector<std::string> git_bases;
  std::optional<Repository> repository;
  // The protected paths of every policy that the workspace has run under.
  std::vector<std::string> protect_on_apply;
  // The image of its first run, which `sandbox-run --continue` takes by default.
  ImagePolicy image;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  std::int64_t last_used = 0;
  std::optional<Millis> lifetime;
  std::uint64_t bytes = 0;
  // The machine stopped before the workspace's files were known to be on disk.
  bool maybe_incomplete = false;
  // The file time at which the workspace began. Release 0.1.0 stored none.
  std::optional<std::int64_t> source_time;
  // Its last caller's git settings, whose global ignore file a review obeys.
  GitUser git_user;
  // It is the lasting workspace of a folder that `sandbox-ctl init` has made a project.
  bool is_for_project = false;
  std::string last_command;
  // Milliseconds since 1970, or 0 if nothing has been applied.
  std::int64_t last_applied = 0;
  // The hosts that a person has opened for it, as HOST[:PORT].
  std::vector<std::string> allowed_hosts;
  WorkspaceOptions options;
  RECORD(WorkspaceRecord, id, owner, source, started_in, default_for, bases, git_bases, repository,
         protect_on_apply, image, created, last_used, lifetime, bytes, maybe_incomplete,
         source_time, git_user, is_for_project, last_command, last_applied, allowed_hosts, options)

  // Unlike the id, this is never used again.
  [[nodiscard]] std::string unique_name() const { return cat(id, '@', created); }
  [[nodiscard]] bool is_damaged() const { return owner.empty(); }
  [[nodiscard]] bool follows_source() const { return is_live() && !source.empty(); }
  [[nodiscard]] bool is_live() const { return bases.empty(); }
};

}  // namespace sandboxd
