// The repository, git's settings, and clues to what git will miss.
#include <algorithm>

#include "base/path.h"
#include "host/git_config.h"
#include "host/git_settings.h"
#include "host/toolchains.h"
#include "view/clues.h"
#include "view/view_draft.h"

namespace sandboxd {
namespace {

// Whether the sandbox can see this host program, given as an absolute path or a name on the PATH.
bool shows_program(ViewDraft& draft, const std::string& name) {
  const auto shows = [&](const std::string& path) {
    const auto real = draft.files.real_path(path);
    const Mount* holder = real ? draft.list.host_mount_at(*real) : nullptr;
    return holder != nullptr && holder->target != "/" && draft.list.host_mount_at(path) != nullptr;
  };
  if (name.starts_with('/')) return shows(name);
  return std::ranges::any_of(
      path_folders(draft.caller.environment),
      [&](const std::string& folder) { return shows(absolute_path(name, folder)); });
}

bool shows_signing_key(ViewDraft& draft, std::string_view config) {
  std::vector<std::string> keys = git_config_values(config, "signingkey");
  keys.emplace_back("~/.gnupg");
  return std::ranges::any_of(keys, [&](const std::string& key) {
    const Mount* holder = draft.list.host_mount_at(expand_home(key, draft.caller.home));
    return holder != nullptr && holder->user_owned;
  });
}

std::string git_folder_of(const ProjectView& project) {
  return project.repository ? project.repository->git_folder : project.path + "/.git";
}

void add_signing_clue(ViewDraft& draft, std::string_view config) {
  const std::vector<std::string> keys = git_config_values(config, "signingkey");
  const std::string key = keys.empty() ? "" : expand_home(keys.back(), draft.caller.home);
  draft.view.clues.push_back({cat("commits are not signed here, since the signing key stays "
                                  "outside; sign them on the host with git rebase --gpg-sign",
                                  key.starts_with('/') ? ", or add --ro " + shell_word(key) : ""),
                              {"git"},
                              {"commit", "tag", "merge", "rebase", "cherry-pick", "revert"}});
}

// Whatever these files of the project point at, the sandbox shows no more for it.
void add_pointer_clue(ViewDraft& draft, const std::string& subject, const std::string& target,
                      std::vector<std::string> actions = {}) {
  const auto missing =
      draft.files.exists(target) ? path_out_of_view(draft.list.mounts(), target) : std::nullopt;
  if (missing)
    draft.view.clues.push_back(
        {describe_out_of_view(subject, *missing), {"git"}, std::move(actions)});
}
}  // namespace

// Mounts only the outer repository's git folder, not the other files of its work tree.
Result<> add_repository(ViewDraft& draft) {
  if (!draft.project.repository) return {};
  const auto& [top, git_folder, own_folder] = *draft.project.repository;
  draft.view.variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1";
  const Mount* holder = draft.list.host_mount_at(git_folder);
  if (holder != nullptr && holder->user_owned && holder->target != "/") return {};

  Mount mount = TRY(overlay_of(draft.project.frozen_git_layers, git_folder));
  if (mount.layers.lower.empty()) {
    // With --write, mount it read-only: in an overlay a commit would seem to work and then be
    // lost.
    const bool overlay =
        !draft.project.writable && !draft.context.mounts.first_mount_beneath(git_folder);
    mount = TRY(draft.list.host_mount(overlay ? MountKind::overlay : MountKind::bind, git_folder,
                                      git_folder));
  }
  mount.user_owned = true;
  mount.writable = mount.kind == MountKind::overlay;
  if (mount.writable) mount.upper_layer_name = kGitLayer;
  draft.list.add(std::move(mount));
  if (const std::string pointer = join_path(top, ".git");
      top != draft.project.path && pointer != git_folder) {
    draft.list.add({.kind = MountKind::generated_file,
                    .target = pointer,
                    .mode = S_IFREG | 0644,
                    .text = cat("gitdir: ", join_path(git_folder, own_folder), '\n')});
  }
  return {};
}

Result<> add_git_settings(ViewDraft& draft) {
  const auto read = [&](const std::string& path) -> std::optional<std::string> {
    const auto text =
        draft.is_hidden_by_policy(path) ? invalid("it is hidden") : draft.files.read(path);
    return text ? std::optional(*text) : std::nullopt;
  };
  const GitSettingsSource source{
      draft.caller.git_user, std::ranges::count(draft.system_credentials, kSystemGitConfig) > 0,
      read, [&](const std::string& name) { return shows_program(draft, name); }};
  for (const GeneratedFile& file : generate_git_settings(draft.context.identity, source))
    TRY(draft.add_generated_file(file.path, file.content));
  draft.view.variables["GIT_CONFIG_SYSTEM"] = kGitSettingsFile;
  const std::string config =
      draft.files.read(git_folder_of(draft.project) + "/config").value_or("");
  if (shows_signing_key(draft, config)) return {};
  if (demands_signing(config)) {
    draft.view.variables.merge(variables_against_signing());
    add_signing_clue(draft, config);
  } else if (!lowercase(config).contains("gpgsign") &&
             std::ranges::any_of(global_config_files(source.user), [&](const std::string& file) {
               return demands_signing(read(file).value_or(""));
             })) {
    add_signing_clue(draft, "");
  }
  return {};
}

void add_git_clues(ViewDraft& draft) {
  const ProjectView& project = draft.project;
  HostFiles& files = draft.files;
  const std::string marker = project.path + "/.git";
  const auto status = files.status(marker);
  const auto target = status && S_ISLNK(status->st_mode) ? files.real_path(marker) : marker;
  if (target && draft.list.host_mount_at(*target) == nullptr && !project.source.empty())
    draft.view.warnings.push_back(cat("git will not work, since .git is a link to ", *target,
                                      "; show that with --ro, or with --rw to commit there"));

  constexpr std::string_view kPointer = "gitdir:";
  if (const std::string text =
          status && S_ISREG(status->st_mode) ? files.read(marker).value_or("") : "";
      text.starts_with(kPointer))
    add_pointer_clue(
        draft, ".git points to",
        absolute_path(trim(std::string_view(text).substr(kPointer.size())), project.path));

  const std::string git = git_folder_of(project);
  if (!files.exists(git)) return;
  const std::string alternates = files.read(git + "/objects/info/alternates").value_or("");
  for (const std::string_view line : split(alternates, '\n'))
    add_pointer_clue(draft, "git's alternates file borrows objects from",
                     absolute_path(trim(line), git + "/objects"));

  // git passes over a hook that is not there, in silence.
  const std::vector<std::string> hooked{"commit", "push",     "merge",  "pull",
                                        "rebase", "checkout", "switch", "am"};
  std::vector<std::string> folders =
      git_config_paths(draft.caller.git_user, git,
                       project.repository ? project.repository->top : project.path)
          .hook_folders;
  folders.push_back(git + "/hooks");
  for (const std::string& folder : folders) {
    const std::size_t before = draft.view.clues.size();
    add_pointer_clue(draft, "git's hooks do not run, since they are in", folder, hooked);
    for (const std::string& name :
         draft.view.clues.size() > before ? std::vector<std::string>{} : files.names_in(folder))
      add_pointer_clue(draft, cat("git's hook ", name, " does not run, since it is a link to"),
                       join_path(folder, name), hooked);
  }
}

}  // namespace sandboxd
