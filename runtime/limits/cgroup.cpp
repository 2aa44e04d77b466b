#include "limits/cgroup.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cmath>

#include "base/files.h"
#include "base/path.h"
#include "limits/kernel_text.h"

namespace sandboxd {
namespace {

constexpr std::uint64_t kCpuPeriodMicroseconds = 100'000;

bool host_has_swap() {
  struct sysinfo host{};
  return sysinfo(&host) < 0 || host.totalswap > 0;
}

}  // namespace

Result<Cgroup> Cgroup::create(const std::string& path) {
  TRY(check(mkdir(path.c_str(), 0755), "create the cgroup ", path));
  return Cgroup(path, TRY(Folder::open(path)));
}

Cgroup::~Cgroup() {
  if (folder_) rmdir(path_.c_str());
}

Result<> Cgroup::set(const std::string& file, const std::string& value) const {
  return write_control_file(join_path(path_, file), value);
}

Result<std::vector<std::string>> Cgroup::apply(const Limits& limits,
                                               const std::set<std::string>& controllers,
                                               const std::set<std::string>& disks) const {
  std::vector<std::string> not_enforced;
  TRY(set("memory.max", cat(limits.memory)));
  TRY(set("memory.oom.group", "1"));
  TRY(set("pids.max", cat(limits.pids)));
  if (folder_.status("memory.swap.max")) {
    TRY(set("memory.swap.max", "0"));
  } else if (host_has_swap()) {
    not_enforced.emplace_back("swap");
  }
  if (controllers.contains("cpu")) {
    const auto quota = std::llround(limits.cpus * kCpuPeriodMicroseconds);
    TRY(set("cpu.max", cat(quota, ' ', kCpuPeriodMicroseconds)));
  }
  if (!limits.io_bps) return not_enforced;
  if (!controllers.contains("io") || disks.empty()) {
    not_enforced.emplace_back("io_bps");
    return not_enforced;
  }
  for (const std::string& disk : disks) {
    TRY(set("io.max", cat(disk, " rbps=", *limits.io_bps, " wbps=", *limits.io_bps)));
  }
  return not_enforced;
}

Result<> Cgroup::set_frozen(bool frozen) const {
  TRY(set("cgroup.freeze", frozen ? "1" : "0"));
  const Fd events = TRY(folder_.open_file("cgroup.events", O_RDONLY));
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  while (frozen && number_after(TRY(read_from_start(events.get())), "frozen ") != 1) {
    std::array changed{pollfd{events.get(), POLLPRI, 0}};
    if (!wait_for_any(changed, deadline))
      return fail(ErrorKind::timeout, "some process does not stop", "try again");
  }
  return {};
}

Cgroup::Events Cgroup::events() const {
  return {number_after(folder_.read("memory.events").value_or(""), "oom_kill ").value_or(0),
          number_after(folder_.read("pids.events").value_or(""), "max ").value_or(0)};
}

std::uint64_t Cgroup::resident_bytes() const {
  const std::string statistics = folder_.read("memory.stat").value_or("");
  return number_after(statistics, "anon ").value_or(0) +
         number_after(statistics, "shmem ").value_or(0);
}

std::uint64_t Cgroup::tasks() const {
  return number_after(folder_.read("pids.current").value_or(""), "").value_or(0);
}

std::optional<std::string> whole_disk_of(dev_t device) {
  const std::string folder = cat("/sys/dev/block/", major(device), ':', minor(device));
  const auto number = read_file(folder + (path_exists(folder + "/partition") ? "/../dev" : "/dev"));
  if (!number) return std::nullopt;
  return std::string(trim(*number));
}

}  // namespace sandboxd
