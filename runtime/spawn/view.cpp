#include "spawn/view.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "host/git_config.h"
#include "host/git_settings.h"
#include "host/system_credentials.h"
#include "host/toolchains.h"
#include "policy/hidden_paths.h"
#include "spawn/etc_files.h"
#include "spawn/mount_list.h"

namespace sandboxd {
namespace {

// Not /run, /var or /home, where the host's sockets and data are.
constexpr std::array kSystemFolders{"/usr",
                                    "/bin",
                                    "/sbin",
                                    "/lib",
                                    "/lib32",
                                    "/lib64",
                                    "/libx32",
                                    "/etc",
                                    "/opt",
                                    "/var/lib/dpkg",
                                    "/var/lib/texmf",
                                    "/var/cache/fontconfig",
                                    "/sys/devices/system/cpu",
                                    "/sys/devices/system/node"};

constexpr std::array kDevices{"/dev/null",   "/dev/zero",    "/dev/full",
                              "/dev/random", "/dev/urandom", "/dev/tty"};
constexpr std::array<std::pair<const char*, const char*>, 5> kDeviceLinks{
    {{"/dev/fd", "/proc/self/fd"},
     {"/dev/stdin", "/proc/self/fd/0"},
     {"/dev/stdout", "/proc/self/fd/1"},
     {"/dev/stderr", "/proc/self/fd/2"},
     {"/dev/ptmx", "pts/ptmx"}}};

class ViewBuilder {
 public:
  ViewBuilder(const Caller& caller, const ProjectView& project, const ViewContext& context)
      : caller_(caller),
        project_(project),
        context_(context),
        files_(context.files),
        list_(context.files) {}

  Result<View> build() && {
    TRY(project_.system ? add_image(*project_.system) : add_system());
    TRY(add_devices());
    add_private_folders();
    add_etc_files();
    TRY(add_project());
    for (const Grant& grant : caller_.policy.grants) TRY(add_grant(grant));
    TRY(add_repository());
    if (!project_.system) TRY(add_toolchains());
    TRY(add_git_settings());
    for (const std::string& path : system_credentials_) {
      // Only the policy hides files inside the project.
      if (!is_within(path, project_.path)) hide_if_present(path);
    }
    explain_linked_git_folder();
    for (const auto& [path, text] : caller_.policy.generated_files)
      TRY(add_generated_file(path, text));
    TRY(hide_daemon_files());
    TRY(hide_requested());
    view_.project_path = project_.path;
    view_.mounts = in_mount_order(list_.mounts());
    return std::move(view_);
  }

 private:
  Result<> add_system() {
    for (const std::string path : kSystemFolders) {
      const auto status = files_.status(path);
      if (!status) continue;
      if (S_ISLNK(status->st_mode)) {
        // With a merged /usr, folders such as /bin are symlinks into /usr.
        const auto real = files_.real_path(path);
        if (real && is_within(*real, "/usr")) {
          list_.add({.kind = MountKind::link, .target = path, .text = *real});
          continue;
        }
        if (!real) continue;
      }
      const bool plain = !S_ISLNK(status->st_mode) && parent_of(path) == "/";
      list_.add(
          TRY(list_.host_mount(MountKind::bind, plain ? path : TRY(files_.real_path(path)), path)));
    }
    system_credentials_ = find_system_credentials(files_, caller_.environment);
    list_.add({.kind = MountKind::proc, .target = "/proc"});
    return {};
  }

  Result<> add_image(const SystemView& system) {
    Mount mount = TRY(system.is_personal ? list_.host_mount(MountKind::overlay, system.path, "/")
                                         : overlay_of({system.path}, "/"));
    mount.writable = true;
    mount.user_owned = system.is_personal;
    mount.upper_layer_name = view_.system_layer = system.layer;
    list_.add(std::move(mount));
    view_.variables = system.variables;
    list_.add({.kind = MountKind::private_folder, .target = "/dev", .writable = true});
    list_.add({.kind = MountKind::proc, .target = "/proc"});
    for (const std::string path : kSystemFolders) {
      if (is_within(path, "/sys") && files_.exists(path))
        list_.add(TRY(list_.host_mount(MountKind::bind, path, path)));
    }
    if (!caller_.policy.image.as_root) return {};
    // apt would switch to its own user, which is not mapped in the sandbox.
    view_.variables["APT_CONFIG"] = "/.apt.conf";
    return add_generated_file("/.apt.conf", "APT::Sandbox::User \"root\";\n");
  }

  Result<> add_generated_file(const std::string& path, const std::string& text) {
    if (path != absolute_path(path, "/") || path == "/")
      return invalid(cat("no file can be made at ", path));
    list_.add(
        {.kind = MountKind::generated_file, .target = path, .mode = S_IFREG | 0644, .text = text});
    return {};
  }

  Result<> add_devices() {
    for (const char* path : kDevices)
      list_.add(TRY(list_.host_mount(MountKind::device, path, path)));
    for (const auto& [path, leads_to] : kDeviceLinks) {
      list_.add({.kind = MountKind::link, .target = path, .text = leads_to});
    }
    list_.add({.kind = MountKind::ptys, .target = "/dev/pts"});
    return {};
  }

  void add_private_folders() {
    const auto add = [&](const std::string& path, mode_t mode) {
      list_.add({.kind = MountKind::private_folder,
                 .target = path,
                 .mode = S_IFDIR | mode,
                 .writable = true});
    };
    for (const char* path : {"/tmp", "/dev/shm"}) add(path, 01777);
    // An image has its own /var/tmp, which is writable and may be a symlink.
    if (!project_.system) add("/var/tmp", 01777);
    // The home folder keeps its host path, because toolchains hard-code that path in their scripts.
    const auto real_home = files_.real_path(caller_.home);
    const bool usable = real_home && *real_home != "/" && !is_kernel_folder(*real_home);
    view_.home = usable ? caller_.home : "/home/sandbox";
    if (usable && list_.host_mount_at(view_.home) != nullptr) view_.home = *real_home;
    add(view_.home, 0700);
  }

  void add_etc_files() {
    for (GeneratedFile& file :
         generate_etc_files(context_.identity, view_.home, caller_.policy.network.has_egress())) {
      if (project_.system) {
        // As root, keep the image's passwd and group files, because packages add accounts to them.
        if (!caller_.policy.image.as_root ||
            (file.path != "/etc/passwd" && file.path != "/etc/group"))
          best_effort(add_generated_file(file.path, file.content));
        continue;
      }
      // A generated file can only be mounted over a file that the host has. Its id is recorded so
      // that pooled sandboxes are rebuilt if the host replaces it.
      const auto covered = files_.status(file.path);
      if (!covered) {
        if (file.path != "/etc/hostname") view_.warnings.push_back("the host has no " + file.path);
        continue;
      }
      list_.add({.kind = MountKind::generated_file,
                 .target = file.path,
                 .source_id = id_of(*covered),
                 .mode = S_IFREG | 0644,
                 .text = std::move(file.content)});
    }
  }

  static Result<Mount> overlay_of(const std::vector<std::string>& layers,
                                  const std::string& target) {
    Mount mount{.kind = MountKind::overlay, .target = target, .layers = {.lower = layers}};
    if (!layers.empty())
      mount.mode = TRY(stat_of(TRY(open_file(layers.front(), O_PATH)).get())).st_mode;
    return mount;
  }

  // Mounts only the outer repository's git folder, not the other files of its work tree.
  Result<> add_repository() {
    if (!project_.repository) return {};
    const auto& [top, git_folder, own_folder] = *project_.repository;
    view_.variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1";
    const Mount* holder = list_.host_mount_at(git_folder);
    if (holder != nullptr && holder->user_owned && holder->target != "/") return {};

    Mount mount = TRY(overlay_of(project_.frozen_git_layers, git_folder));
    if (mount.layers.lower.empty()) {
      // With --write, mount it read-only: in an overlay a commit would seem to work and then be
      // lost.
      const bool overlay = !project_.writable && !context_.mounts.first_mount_beneath(git_folder);
      mount = TRY(
          list_.host_mount(overlay ? MountKind::overlay : MountKind::bind, git_folder, git_folder));
    }
    mount.user_owned = true;
    mount.writable = mount.kind == MountKind::overlay;
    if (mount.writable) mount.upper_layer_name = kGitLayer;
    list_.add(std::move(mount));
    if (const std::string pointer = join_path(top, ".git");
        top != project_.path && pointer != git_folder) {
      list_.add({.kind = MountKind::generated_file,
                 .target = pointer,
                 .mode = S_IFREG | 0644,
                 .text = cat("gitdir: ", join_path(git_folder, own_folder), '\n')});
    }
    return {};
  }

  Result<> add_git_settings() {
    const auto read = [&](const std::string& path) -> std::optional<std::string> {
      const auto real = files_.real_path(path);
      const bool is_hidden =
          real && std::ranges::any_of(caller_.policy.hide, [&](const auto& entry) {
            return is_within(*real,
                             files_.real_path(absolute_path(entry, project_.path)).value_or("-"));
          });
      const auto text = is_hidden ? invalid("it is hidden") : files_.read(path);
      return text ? std::optional(*text) : std::nullopt;
    };
    const GitSettingsSource source{
        caller_.git_user, std::ranges::count(system_credentials_, kSystemGitConfig) > 0, read,
        [&](const std::string& name) { return shows_program(name); }};
    for (const GeneratedFile& file : generate_git_settings(context_.identity, source))
      TRY(add_generated_file(file.path, file.content));
    view_.variables["GIT_CONFIG_SYSTEM"] = kGitSettingsFile;
    const std::string config = files_
                                   .read((project_.repository ? project_.repository->git_folder
                                                              : project_.path + "/.git") +
                                         "/config")
                                   .value_or("");
    if (demands_signing(config) && !shows_signing_key(config))
      view_.variables.merge(variables_against_signing());
    return {};
  }

  // Whether the sandbox can see this host program, given as an absolute path or a name on the PATH.
  bool shows_program(const std::string& name) {
    const auto shows = [&](const std::string& path) {
      const auto real = files_.real_path(path);
      const Mount* holder = real ? list_.host_mount_at(*real) : nullptr;
      return holder != nullptr && holder->target != "/" && list_.host_mount_at(path) != nullptr;
    };
    if (name.starts_with('/')) return shows(name);
    const auto path = caller_.environment.find("PATH");
    return path != caller_.environment.end() &&
           std::ranges::any_of(split(path->second, ':'), [&](std::string_view folder) {
             return folder.starts_with('/') && shows(absolute_path(name, folder));
           });
  }

  [[nodiscard]] bool shows_signing_key(std::string_view config) const {
    std::vector<std::string> keys = git_config_values(config, "signingkey");
    keys.emplace_back("~/.gnupg");
    return std::ranges::any_of(keys, [&](const std::string& key) {
      const Mount* holder = list_.host_mount_at(expand_home(key, caller_.home));
      return holder != nullptr && holder->user_owned;
    });
  }

  // A project's .git symlink could point anywhere, so warn instead of granting access to its
  // target.
  void explain_linked_git_folder() {
    const std::string marker = project_.path + "/.git";
    const auto status = files_.status(marker);
    const auto target = status && S_ISLNK(status->st_mode) ? files_.real_path(marker) : marker;
    if (!target || list_.host_mount_at(*target) != nullptr) return;
    view_.warnings.push_back(cat("git will not work, since .git is a link to ", *target,
                                 "; show that with --ro, or with --rw to commit there"));
  }

  Result<> add_project() {
    Mount mount = TRY(overlay_of(project_.frozen_layers, project_.path));
    if (!project_.source.empty()) {
      mount = TRY(list_.host_mount(project_.writable ? MountKind::bind : MountKind::overlay,
                                   project_.source, project_.path));
      untrusted_.push_back(project_.source);
    }
    mount.writable = mount.user_owned = mount.is_project = true;
    if (!project_.writable) mount.upper_layer_name = kProjectLayer;
    untrusted_.push_back(project_.path);
    list_.add(std::move(mount));
    return {};
  }

  Result<> add_grant(const Grant& grant) {
    const std::string option = cat(grant.writable ? "--rw " : "--ro ", grant.source);
    if (grant.target != absolute_path(grant.target, "/") || grant.target == "/" ||
        grant.target == "/dev" || is_within(grant.target, "/proc")) {
      return invalid(cat(option, ": nothing can be mounted on ", grant.target),
                     "choose another target with PATH:/TARGET");
    }
    const std::string source =
        TRY(in_context(files_.real_path(grant.source), grant.writable ? "--rw" : "--ro"));
    Mount mount = TRY(list_.host_mount(MountKind::bind, source, grant.target));
    if (S_ISCHR(mount.mode) || S_ISBLK(mount.mode)) {
      return invalid(option + ": devices cannot be granted");
    }
    mount.writable = grant.writable;
    mount.user_owned = true;
    if (grant.writable) untrusted_.push_back(source);
    list_.add(std::move(mount));
    return {};
  }

  Result<> add_toolchains() {
    const Toolchains found =
        TRY(find_toolchains(files_, caller_.home, caller_.environment, untrusted_));
    for (const ToolchainPart& part : found.parts) {
      // An overlay cannot be made of a folder with a mount beneath it.
      const bool overlay = part.is_cache && !context_.mounts.first_mount_beneath(part.real_path);
      for (const std::string& target : {part.real_path, part.path}) {
        const Mount* holder = list_.host_mount_at(target);
        // An overlay is mounted only once, at the path where the toolchain looks for it.
        if (overlay && target != part.path) continue;
        if (holder != nullptr && (!overlay || holder->user_owned || target != part.real_path))
          continue;
        Mount mount = TRY(list_.host_mount(overlay ? MountKind::overlay : MountKind::bind,
                                           part.real_path, target));
        mount.writable = overlay;
        mount.user_owned = true;
        list_.add(std::move(mount));
      }
    }
    for (const std::string& path : found.credentials) hide_if_present(path);
    return {};
  }

  // A path that the user granted by name stays visible.
  void hide_if_present(const std::string& path) {
    if (const auto real = files_.real_path(path)) hidden_.push_back(*real);
  }

  Result<> hide_daemon_files() {
    const Locations& locations = context_.locations;
    std::vector<std::string> private_folders{locations.state_folder,
                                             locations.socket_folders.front()};
    for (const std::string& folder : private_folders) {
      for (const std::string& alias : context_.mounts.aliases_of(folder)) {
        if (const Mount* inside = list_.first_with_source_in(alias)) {
          return fail(ErrorKind::security, inside->source + " holds the daemon's own files",
                      "no sandbox can be given those");
        }
      }
    }
    for (const Mount& mount : list_.mounts()) {
      if (mount.kind == MountKind::bind && mount.writable &&
          mount.source == locations.config_folder) {
        return fail(ErrorKind::security, mount.source + " holds the daemon's configuration",
                    "no sandbox can write there");
      }
    }
    hidden_.insert(hidden_.end(), private_folders.begin(), private_folders.end());
    hidden_.push_back(locations.config_folder);
    // The configuration file may be a symlink, for example into a dotfiles folder.
    hide_if_present(locations.config_file());
    return {};
  }

  Result<> hide_requested() {
    for (const std::string& entry : caller_.policy.hide) {
      const std::string path = absolute_path(entry, project_.path);
      const auto real = files_.real_path(path);
      if (real && is_within(project_.path, *real)) {
        return invalid(cat("--hide ", entry, " would hide the whole project"), "hide a part of it");
      }
      if (real) {
        list_.remove_with_source_in(*real);
        hidden_.push_back(*real);
      } else if (looks_like_pattern(path)) {
        return pattern_hides_nothing(entry);
      } else if (entry.starts_with('/')) {
        view_.warnings.push_back(cat("there is nothing to hide at ", entry));
      }
      if (!real && is_within(path, project_.path))
        view_.hidden_but_absent.push_back(relative_to(path, project_.path));
      // Also mask the entry as a sandbox path, in mounts whose target differs from their source.
      for (const std::string& inside : std::set{path, real.value_or(path)}) {
        const Mount* holder = list_.host_mount_at(inside);
        if (holder != nullptr && holder->source != holder->target) list_.mask(inside, *holder);
      }
    }
    for (const std::string& path : hidden_) {
      for (const std::string& alias : context_.mounts.aliases_of(path)) list_.mask_host_path(alias);
    }
    return {};
  }

  const Caller& caller_;
  const ProjectView& project_;
  const ViewContext& context_;
  HostFiles& files_;
  MountList list_;
  View view_;
  std::vector<std::string> untrusted_;
  std::vector<std::string> system_credentials_;
  std::vector<std::string> hidden_;
};

}  // namespace

const Mount& View::project() const { return *std::ranges::find_if(mounts, &Mount::is_project); }

bool View::keeps(std::string_view layer) const {
  return std::ranges::count(mounts, layer, &Mount::upper_layer_name) > 0;
}

std::vector<std::string> View::hidden_in_project() const {
  std::vector<std::string> paths;
  for (const Mount& mount : mounts) {
    if (mount.kind == MountKind::mask && is_within(mount.target, project_path)) {
      paths.push_back(relative_to(mount.target, project_path));
    }
  }
  return paths;
}

std::vector<std::string> View::mounted_in_project() const {
  std::vector<std::string> paths = hidden_but_absent;
  for (const Mount& mount : mounts) {
    if (!mount.is_project && is_within(mount.target, project_path))
      paths.push_back(relative_to(mount.target, project_path));
  }
  return paths;
}

std::optional<std::string> View::uncovered_path() const {
  for (const Mount& mount : mounts) {
    struct stat status{};
    if (mount.kind == MountKind::mask && !mount.text.empty() &&
        lstat(mount.text.c_str(), &status) == 0 && id_of(status) != mount.source_id)
      return mount.text;
  }
  return std::nullopt;
}

bool View::hides_as_much_as(const View& other) const {
  return std::ranges::all_of(other.mounts, [&](const Mount& wanted) {
    return wanted.kind != MountKind::mask || std::ranges::any_of(mounts, [&](const Mount& mount) {
             return mount.kind == MountKind::mask && mount.target == wanted.target;
           });
  });
}

bool View::writes_to_host() const {
  return std::ranges::any_of(
      mounts, [](const Mount& mount) { return mount.kind == MountKind::bind && mount.writable; });
}

Result<View> compute_view(const Caller& caller, const ProjectView& project,
                          const ViewContext& context) {
  if (caller.home != absolute_path(caller.home, "/"))
    return invalid("the home folder is not absolute");
  return ViewBuilder(caller, project, context).build();
}

}  // namespace sandboxd
