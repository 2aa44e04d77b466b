// Masks over what a sandbox must not see.
#include <set>

#include "base/path.h"
#include "policy/hide_entry.h"
#include "view/view_draft.h"

namespace sandboxd {
namespace {

Result<> hide_path(ViewDraft& draft, const std::string& entry, const std::string& path) {
  const std::string& project = draft.project.path;
  const auto real = draft.files.real_path(path);
  if (real && is_within(project, *real))
    return invalid(cat("--hide ", entry, " would hide the whole project"), "hide a part of it");
  if (real) {
    draft.list.remove_with_source_in(*real);
    draft.hidden.push_back(*real);
  } else if (entry.starts_with('/') && !is_hide_pattern(entry)) {
    draft.view.warnings.push_back(cat("there is nothing to hide at ", entry));
  }
  if (!real && is_within(path, project))
    draft.view.hidden_but_absent.push_back(relative_to(path, project));
  // Also mask the entry as a sandbox path, in mounts whose target differs from their source.
  for (const std::string& inside : std::set{path, real.value_or(path)}) {
    const Mount* holder = draft.list.host_mount_at(inside);
    if (holder != nullptr && holder->source != holder->target) draft.list.mask(inside, *holder);
  }
  return {};
}
}  // namespace

Result<> hide_daemon_files(ViewDraft& draft) {
  const Locations& locations = draft.context.locations;
  std::vector<std::string> private_folders{locations.state_folder,
                                           locations.socket_folders.front()};
  for (const std::string& folder : private_folders) {
    for (const std::string& alias : draft.context.mounts.aliases_of(folder)) {
      if (const Mount* inside = draft.list.first_with_source_in(alias)) {
        return fail(ErrorKind::security, inside->source + " holds the daemon's own files",
                    "no sandbox can be given those");
      }
    }
  }
  for (const Mount& mount : draft.list.mounts()) {
    if (mount.kind == MountKind::bind && mount.writable &&
        mount.source == locations.config_folder) {
      return fail(ErrorKind::security, mount.source + " holds the daemon's configuration",
                  "no sandbox can write there");
    }
  }
  draft.hidden.insert(draft.hidden.end(), private_folders.begin(), private_folders.end());
  draft.hidden.push_back(locations.config_folder);
  // The configuration file may be a symlink, for example into a dotfiles folder.
  draft.hide_if_present(locations.config_file());
  return {};
}

Result<> hide_requested(ViewDraft& draft) {
  for (const std::string& entry : draft.caller.policy.hide) {
    const std::string path = absolute_path(entry, draft.project.path);
    if (entry.find(',', entry.find('{')) != std::string::npos && !draft.files.exists(path))
      return invalid(
          cat("--hide ", entry, ": a .gitignore pattern has no braces, so it would hide nothing"),
          "give each choice by itself");
    if (is_hide_pattern(entry)) draft.view.hide_patterns.push_back(entry);
    if (!is_only_a_pattern(entry)) TRY(hide_path(draft, entry, path));
    // The matches in the project, and those at any depth, have been searched for.
    if (!is_hide_pattern(entry) || is_within(entry, draft.project.path) ||
        !entry.starts_with('/') || entry.contains("**"))
      continue;
    for (const std::string& match : draft.files.matching("/", entry))
      TRY(hide_path(draft, entry, match));
  }
  for (const std::string& match : draft.project.hidden_matches)
    TRY(hide_path(draft, name_of(match), match));
  for (const std::string& path : std::set(draft.hidden.begin(), draft.hidden.end())) {
    for (const std::string& alias : draft.context.mounts.aliases_of(path))
      draft.list.mask_host_path(alias);
  }
  return {};
}

}  // namespace sandboxd
