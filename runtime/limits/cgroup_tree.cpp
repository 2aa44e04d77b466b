#include "limits/cgroup_tree.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "limits/systemd_scope.h"

namespace sandboxd {
namespace {

constexpr const char* kMountPoint = "/sys/fs/cgroup";
constexpr std::string_view kPrefix = "sandboxd-";

Failure unavailable(std::string message, std::string remedy) {
  return fail(ErrorKind::sandbox_setup, std::move(message), std::move(remedy));
}

bool is_cgroup2(const std::string& path) {
  struct statfs file_system{};
  return statfs(path.c_str(), &file_system) == 0 && file_system.f_type == CGROUP2_SUPER_MAGIC;
}

std::string own_cgroup() {
  const std::string text = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("0::/")) return join_path(kMountPoint, line.substr(4));
  }
  return kMountPoint;
}

std::set<std::string> words_of(const std::string& file) {
  const std::string text = read_file(file).value_or("");
  const auto words = split(trim(text), ' ');
  return {words.begin(), words.end()};
}

// rmdir fails on a cgroup that has processes, so nothing in use is removed.
void remove_with_children(const std::string& path) {
  if (const auto folder = Folder::open(path)) {
    for (const std::string& name : folder->readable_names()) {
      unlinkat(folder->get(), name.c_str(), AT_REMOVEDIR);
    }
  }
  rmdir(path.c_str());
}

void remove_trees_of_dead_daemons(const Folder& parent, const std::string& path) {
  for (const std::string& name : parent.readable_names()) {
    if (!name.starts_with(kPrefix)) continue;
    const auto pid = parse_number<pid_t>(std::string_view(name).substr(kPrefix.size()));
    if (pid > 0 && (pid == getpid() || (kill(*pid, 0) < 0 && errno == ESRCH))) {
      remove_with_children(join_path(path, name));
    }
  }
}

Result<> enter_and_enable(const std::string& parent, const CgroupTree& tree) {
  TRY(check(mkdir(tree.path.c_str(), 0755), "create ", tree.path));
  TRY(check(mkdir((tree.path + "/daemon").c_str(), 0755), "create ", tree.path, "/daemon"));
  TRY(write_control_file(tree.path + "/daemon/cgroup.procs", "0"));
  for (const std::string& level : {parent, tree.path}) {
    const std::string control = level + "/cgroup.subtree_control";
    const std::set<std::string> enabled = words_of(control);
    for (const std::string& controller : tree.controllers) {
      if (!enabled.contains(controller)) TRY(write_control_file(control, "+" + controller));
    }
  }
  return {};
}

Result<CgroupTree> claim_beneath(const std::string& parent) {
  if (!is_cgroup2(parent))
    return unavailable(parent + " is not a cgroup", "correct the cgroup setting");
  CgroupTree tree{.path = cat(parent, '/', kPrefix, getpid())};
  const std::set<std::string> offered = words_of(parent + "/cgroup.controllers");
  for (const char* controller : {"memory", "pids", "cpu", "io"}) {
    if (offered.contains(controller)) tree.controllers.insert(controller);
  }
  if (!tree.controllers.contains("memory") || !tree.controllers.contains("pids")) {
    return unavailable(parent + " lacks the memory or pids controller", "delegate both");
  }
  remove_trees_of_dead_daemons(TRY(Folder::open(parent)), parent);
  const std::string before = own_cgroup();
  const auto entered = enter_and_enable(parent, tree);
  if (entered) return tree;
  best_effort(write_control_file(before + "/cgroup.procs", "0"));
  remove_with_children(tree.path);
  return unavailable(entered.error().message,
                     "start the daemon from inside the delegated subtree, and keep other processes "
                     "in children of its top cgroup");
}

bool marked_as_delegated(const std::string& path) {
  char mark = 0;
  return getxattr(path.c_str(), "user.delegate", &mark, 1) == 1 && mark == '1';
}

bool handed_to_this_user(const std::string& path) {
  struct stat status{};
  return geteuid() != 0 && stat((path + "/cgroup.subtree_control").c_str(), &status) == 0 &&
         status.st_uid == geteuid();
}

// Under systemd a user owns many cgroups that are not delegated, so owning one proves nothing.
Result<CgroupTree> claim_from_systemd() {
  const std::string own = own_cgroup();
  const bool alone = words_of(own + "/cgroup.procs") == std::set{cat(getpid())};
  // A user's systemd may not set the user.delegate attribute, but our own unit has Delegate=yes.
  if (alone && (marked_as_delegated(own) || name_of(own) == "sandboxd.service"))
    return claim_beneath(own);
  const std::string unit = cat(kPrefix, getpid(), ".scope");
  TRY(request_delegated_scope(unit));
  for (const auto deadline = Clock::now() + std::chrono::seconds(10);
       name_of(own_cgroup()) != unit;) {
    if (Clock::now() > deadline)
      return unavailable("systemd did not start " + unit, "see its journal");
    std::this_thread::sleep_for(Millis(2));
  }
  return claim_beneath(own_cgroup());
}

}  // namespace

Result<CgroupTree> claim_cgroup_tree(const std::string& setting) {
  if (setting == "off") {
    return unavailable("cgroups are off in the configuration",
                       "sandbox-ctl config set cgroup auto");
  }
  if (!is_cgroup2(kMountPoint)) {
    return unavailable("this host does not use cgroup v2 alone",
                       "boot it with systemd.unified_cgroup_hierarchy=1");
  }
  if (setting != "auto") return claim_beneath(setting);
  if (path_exists("/run/systemd/system")) return claim_from_systemd();

  Result<CgroupTree> tree = unavailable("no cgroup is delegated to this user",
                                        "have one delegated, or name one in the cgroup setting");
  for (std::string path = own_cgroup(); !tree && handed_to_this_user(path);
       path = parent_of(path)) {
    // Do not nest inside a tree that an earlier daemon created.
    if (!path.contains(cat('/', kPrefix))) tree = claim_beneath(path);
  }
  return tree;
}

}  // namespace sandboxd
