// The system folders, devices and private folders.
#include <algorithm>
#include <array>

#include "base/path.h"
#include "host/system_credentials.h"
#include "host/toolchain_rules.h"
#include "view/etc_files.h"
#include "view/view_draft.h"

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

// Covers the files that fit an Include line's pattern, and those that they include.
void copy_ssh_settings(ViewDraft& draft, std::string_view pattern, int depth) {
  constexpr int kDeepestInclude = 4;
  for (const std::string& path :
       draft.files.matching(pattern.starts_with('/') ? "/" : "/etc/ssh", pattern)) {
    const auto status = draft.files.status(draft.files.real_path(path).value_or(path));
    const Mount* holder = draft.list.host_mount_at(path);
    // A root daemon could read more than its workloads may.
    if (!status || !S_ISREG(status->st_mode) || (status->st_mode & S_IROTH) == 0 ||
        holder == nullptr || holder->kind != MountKind::bind ||
        draft.files.real_path(parent_of(path)) != parent_of(path) ||
        draft.is_hidden_by_policy(path))
      continue;
    const std::string text = draft.files.read(path).value_or("");
    draft.list.add({.kind = MountKind::generated_file,
                    .target = path,
                    .source_id = id_of(*status),
                    .mode = S_IFREG | 0644,
                    .text = text});
    for (const std::string_view line : split(text, '\n')) {
      if (depth == kDeepestInclude || !lowercase(trim(line)).starts_with("include")) continue;
      const std::vector<std::string_view> words = split(trim(line), ' ');
      for (const std::string_view included : std::span(words).subspan(1))
        copy_ssh_settings(draft, included, depth + 1);
    }
  }
}
}  // namespace

Result<> add_system(ViewDraft& draft) {
  for (const std::string path : kSystemFolders) {
    const auto status = draft.files.status(path);
    if (!status) continue;
    if (S_ISLNK(status->st_mode)) {
      // With a merged /usr, folders such as /bin are symlinks into /usr.
      const auto real = draft.files.real_path(path);
      if (real && is_within(*real, "/usr")) {
        draft.list.add({.kind = MountKind::link, .target = path, .text = *real});
        continue;
      }
      if (!real) continue;
    }
    const bool plain = !S_ISLNK(status->st_mode) && parent_of(path) == "/";
    draft.list.add(TRY(draft.list.host_mount(
        MountKind::bind, plain ? path : TRY(draft.files.real_path(path)), path)));
  }
  draft.system_credentials = find_system_credentials(draft.files, draft.caller.environment);
  draft.list.add({.kind = MountKind::proc, .target = "/proc"});
  return {};
}

Result<> add_image(ViewDraft& draft, const SystemView& system) {
  Mount mount = TRY(system.is_personal ? draft.list.host_mount(MountKind::overlay, system.path, "/")
                                       : overlay_of({system.path}, "/"));
  mount.writable = true;
  mount.user_owned = system.is_personal;
  mount.upper_layer_name = draft.view.system_layer = system.layer;
  draft.list.add(std::move(mount));
  draft.view.variables = system.variables;
  draft.list.add({.kind = MountKind::private_folder, .target = "/dev", .writable = true});
  draft.list.add({.kind = MountKind::proc, .target = "/proc"});
  for (const std::string path : kSystemFolders) {
    if (is_within(path, "/sys") && draft.files.exists(path))
      draft.list.add(TRY(draft.list.host_mount(MountKind::bind, path, path)));
  }
  if (!draft.caller.policy.image.as_root) return {};
  // apt would switch to its own user, which is not mapped in the sandbox.
  draft.view.variables["APT_CONFIG"] = "/.apt.conf";
  return draft.add_generated_file("/.apt.conf", "APT::Sandbox::User \"root\";\n");
}

Result<> add_devices(ViewDraft& draft) {
  for (const char* path : kDevices)
    draft.list.add(TRY(draft.list.host_mount(MountKind::device, path, path)));
  for (const auto& [path, leads_to] : kDeviceLinks) {
    draft.list.add({.kind = MountKind::link, .target = path, .text = leads_to});
  }
  draft.list.add({.kind = MountKind::ptys, .target = "/dev/pts"});
  return {};
}

void add_private_folders(ViewDraft& draft) {
  const auto add = [&](const std::string& path, mode_t mode) {
    draft.list.add({.kind = MountKind::private_folder,
                    .target = path,
                    .mode = S_IFDIR | mode,
                    .writable = true});
  };
  for (const char* path : {"/tmp", "/dev/shm"}) add(path, 01777);
  // An image has its own /var/tmp, which is writable and may be a symlink.
  if (!draft.project.system) add("/var/tmp", 01777);
  // The home folder keeps its host path, because toolchains hard-code that path in their scripts.
  const auto real_home = draft.files.real_path(draft.caller.home);
  const bool usable = real_home && *real_home != "/" && !is_kernel_folder(*real_home);
  draft.view.home = usable ? draft.caller.home : "/home/sandbox";
  if (usable && draft.list.host_mount_at(draft.view.home) != nullptr) draft.view.home = *real_home;
  add(draft.view.home, 0700);
  for (const std::string& folder : xdg_folders(draft.caller.environment))
    draft.add_private_folder(folder);
}

void add_etc_files(ViewDraft& draft) {
  for (EtcFile& file : generate_etc_files(draft.context.identity, draft.view.home,
                                          draft.caller.policy.network.has_egress())) {
    if (draft.project.system) {
      // As root, keep the image's passwd and group files, because packages add accounts to them.
      if (!draft.caller.policy.image.as_root ||
          (file.path != "/etc/passwd" && file.path != "/etc/group"))
        best_effort(draft.add_generated_file(file.path, file.content));
      continue;
    }
    // A generated file can only be mounted over a file that the host has. Its id is recorded so
    // that pooled sandboxes are rebuilt if the host replaces it.
    const auto covered = draft.files.status(file.path);
    if (!covered) {
      if (file.is_needed) draft.view.warnings.push_back("the host has no " + file.path);
      continue;
    }
    draft.list.add({.kind = MountKind::generated_file,
                    .target = file.path,
                    .source_id = id_of(*covered),
                    .mode = S_IFREG | 0644,
                    .text = std::move(file.content)});
  }
}

// Root's files seem to be nobody's in a sandbox, and ssh refuses to include such a file. A copy is
// the workload's own.
void add_ssh_settings(ViewDraft& draft) { copy_ssh_settings(draft, "ssh_config", 0); }

}  // namespace sandboxd
