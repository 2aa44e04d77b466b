#include "init/syscall_listener.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "init/copy_up_folder.h"
#include "seccomp/filter.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostRecorded = 512;

// Stops at unmapped memory, so it may read fewer than `size` bytes.
ssize_t read_memory(const seccomp_notif& caller, std::uint64_t address, void* into,
                    std::size_t size) {
  const iovec local{into, size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
  const iovec remote{reinterpret_cast<void*>(address), size};
  return process_vm_readv(static_cast<pid_t>(caller.pid), &local, 1, &remote, 1, 0);
}

void copy_up_argument(const seccomp_notif& caller, int folder, std::uint64_t address) {
  std::array<char, PATH_MAX> text{};
  if (read_memory(caller, address, text.data(), text.size() - 1) <= 0) return;
  std::string path = text.data();
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (!path.starts_with('/')) {
    path = cat("/proc/", caller.pid, folder == AT_FDCWD ? "/cwd" : cat("/fd/", folder), '/', path);
  }
  copy_up_if_lower_folder(path);
}

void copy_up_renamed_folders(const seccomp_notif& caller) {
  const auto& arguments = caller.data.args;
#ifdef SYS_rename
  if (caller.data.nr == SYS_rename) {
    copy_up_argument(caller, AT_FDCWD, arguments[0]);
    return;
  }
#endif
  copy_up_argument(caller, static_cast<int>(arguments[0]), arguments[1]);
  if (caller.data.nr == SYS_renameat2 && (arguments[4] & RENAME_EXCHANGE) != 0) {
    copy_up_argument(caller, static_cast<int>(arguments[2]), arguments[3]);
  }
}

// Waits for as long as the watchdog expects a write of that size to take, but at most 200 ms for
// the largest file. One listener serves all of a command's threads, so they cannot share the wait.
void pace_allocation(const seccomp_notif& caller, std::uint64_t largest_file) {
  const seccomp_data& call = caller.data;
  if ((call.args[1] & FALLOC_FL_PUNCH_HOLE) != 0) return;
  const std::uint64_t bytes_per_microsecond = std::max(2 * kKiB, largest_file / 200'000);
  // Some programs grow a file by allocating all of it again.
  struct stat file{};
  stat(cat("/proc/", caller.pid, "/fd/", static_cast<int>(call.args[0])).c_str(), &file);
  const std::uint64_t length = std::min<std::uint64_t>(call.args[3], largest_file);
  const std::uint64_t end = std::min<std::uint64_t>(call.args[2], largest_file) + length;
  const std::uint64_t allocated = std::min(static_cast<std::uint64_t>(file.st_blocks) * 512, end);
  std::this_thread::sleep_for(
      std::chrono::microseconds(std::min(length, end - allocated) / bytes_per_microsecond));
}

// False if the kernel must answer, as it must for a bad address.
bool answer_system_info(const seccomp_notif& caller, std::uint64_t memory) {
  struct sysinfo info{};
  if (sysinfo(&info) < 0 || info.totalram <= memory / info.mem_unit) return false;
  info.totalram = memory / info.mem_unit;
  info.freeram = info.totalram / 16 * 15;
  info.sharedram = info.bufferram = info.totalswap = info.freeswap = 0;
  const iovec local{&info, sizeof info};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
  const iovec remote{reinterpret_cast<void*>(caller.data.args[0]), sizeof info};
  return process_vm_writev(static_cast<pid_t>(caller.pid), &local, 1, &remote, 1, 0) == sizeof info;
}

pid_t process_of_thread(pid_t thread) {
  const std::string status = read_file(cat("/proc/", thread, "/status")).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("Tgid:"))
      return parse_number<pid_t>(trim(line.substr(5))).value_or(thread);
  }
  return thread;
}

}  // namespace

void SyscallListener::handle(short poll_events) {
  if ((poll_events & POLLIN) == 0) {
    listener_.reset();
    return;
  }
  seccomp_notif notification{};
  if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0) return;

  seccomp_notif_resp response{.id = notification.id};
  const std::uint32_t answer = evaluate(confinement_.filter, notification.data);
  const bool goes_on =
      answer == kAnswerRecord || answer == kAnswerCopyUpRename || answer == kAnswerPaceAllocation;
  if (goes_on || answer == kAnswerClampAffinity || answer == kAnswerSystemInfo)
    used_.insert(notification.data.nr);
  if (goes_on) {
    if (answer == kAnswerCopyUpRename) copy_up_renamed_folders(notification);
    if (answer == kAnswerPaceAllocation) pace_allocation(notification, confinement_.largest_file);
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (answer == kAnswerSystemInfo) {
    if (!answer_system_info(notification, confinement_.memory))
      response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (answer == kAnswerClampAffinity) {
    response.error = -clamp_affinity(notification);
  } else if (answer == kAnswerRecordOtherId) {
    used_.insert(notification.data.nr);
    response.error = -EPERM;
  } else if (answer == kAnswerForbidden) {
    count(notification.data, EPERM, true);
    response.error = -EPERM;
  } else if (action_of(answer) == SECCOMP_RET_ERRNO) {
    const auto error_number = static_cast<int>(answer & SECCOMP_RET_DATA);
    // With errno 0 the profile fakes success, which does not count as a denial.
    if (error_number != 0) count(notification.data, error_number);
    response.error = -error_number;
  } else {
    kill_caller(notification);
    response.error = -EPERM;
  }
  ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

std::vector<Denial> SyscallListener::denials() const {
  std::vector<Denial> list;
  list.reserve(denials_.size());
  for (const auto& [key, denial] : denials_) list.push_back(denial);
  return list;
}

void SyscallListener::count(const seccomp_data& call, int answer, bool by_fixed_rule) {
  const bool foreign =
      call.arch != kNativeArchitecture || static_cast<std::uint32_t>(call.nr) >= kX32Bit;
  const auto argument = static_cast<int>(call.args[0]);
  const LoggedDenial entry{call.nr, answer, foreign ? 1 : 0, by_fixed_rule ? 1 : 0, argument};
  if (log_) best_effort(write(log_.get(), &entry, sizeof entry));
  const std::pair key{foreign, call.nr};
  if (denials_.size() >= kMostRecorded && !denials_.contains(key)) return;
  Denial& denial = denials_[key];
  denial = {call.nr, foreign, answer, denial.count + 1, by_fixed_rule, argument};
}

void SyscallListener::kill_caller(const seccomp_notif& notification) {
  count(notification.data, 0);
  const pid_t process = process_of_thread(static_cast<pid_t>(notification.pid));
  if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &notification.id) < 0) return;
  if (killed_.size() < kMostRecorded) killed_.insert(process);
  kill(process, SIGKILL);
}

// Makes the call on the caller's behalf with a copy of the mask, so that the caller cannot change
// the mask after it is checked.
int SyscallListener::clamp_affinity(const seccomp_notif& notification) const {
  const auto& arguments = notification.data.args;
  cpu_set_t wanted{};
  const std::size_t size =
      std::min<std::size_t>(static_cast<unsigned>(arguments[1]), sizeof wanted);
  if (read_memory(notification, arguments[2], &wanted, size) < 0) return errno;
  CPU_AND(&wanted, &wanted, &confinement_.cpus);
  const auto named = static_cast<pid_t>(arguments[0]);
  const pid_t thread = named == 0 ? static_cast<pid_t>(notification.pid) : named;
  return sched_setaffinity(thread, sizeof wanted, &wanted) < 0 ? errno : 0;
}

}  // namespace sandboxd
