#include "host/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "base/files.h"

namespace sandboxd {
namespace {

constexpr std::uint32_t kOrdinaryId = 1000;
constexpr std::uint32_t kNobody = 65534;

// Maps `id` to the parent user namespace. Returns nullopt if it is not mapped in ours.
std::optional<std::uint64_t> outer_id(const std::string& map_file, std::uint64_t id) {
  const std::string map = read_file(map_file).value_or("");
  for (const std::string_view line : split(map, '\n')) {
    const auto words = split(line, ' ');
    const auto column = [&](std::size_t index) {
      return parse_number<std::uint64_t>(words.at(index)).value_or(0);
    };
    if (id >= column(0) && id - column(0) < column(2)) return column(1) + id - column(0);
  }
  return std::nullopt;
}

Identity ordinary_user(UserIds on_host, bool uses_other_host_id) {
  return {{kOrdinaryId, kOrdinaryId}, on_host, uses_other_host_id, "sandbox", "sandbox"};
}

}  // namespace

Result<Identity> Identity::of_this_daemon(std::uint32_t root_workload_id) {
  const UserIds self{geteuid(), getegid()};
  if (self.uid != 0) {
    const passwd* user = getpwuid(self.uid);
    const group* user_group = getgrgid(self.gid);
    return Identity{.inside = self,
                    .on_host = self,
                    .user_name = user != nullptr ? user->pw_name : "sandbox",
                    .group_name = user_group != nullptr ? user_group->gr_name : "sandbox"};
  }
  // A container may have only 65536 ids.
  for (const std::uint32_t id : {root_workload_id, kNobody}) {
    if (outer_id("/proc/self/uid_map", id) && outer_id("/proc/self/gid_map", id)) {
      return ordinary_user({id, id}, true);
    }
  }
  // We are root only inside a user namespace, as under `unshare -r`.
  if (outer_id("/proc/self/uid_map", 0).value_or(0) != 0) return ordinary_user(self, false);
  return fail(ErrorKind::sandbox_setup, "there is no user id but root's to run workloads under",
              "start sandboxd as an ordinary user, or set root_workload_id to one that exists");
}

Result<> Identity::chown_to_workload(int folder, const std::string& name) const {
  if (!uses_other_host_id) return {};
  return check(
      fchownat(folder, name.c_str(), on_host.uid, on_host.gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW),
      "hand ", name.empty() ? "a file" : name, " to the workload's user");
}

}  // namespace sandboxd
