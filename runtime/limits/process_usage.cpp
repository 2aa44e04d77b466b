#include "limits/process_usage.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process/process_tree.h"
#include "limits/kernel_text.h"

namespace sandboxd {
namespace {

std::vector<std::string> numbered_entries(const Folder& folder, const std::string& path) {
  // Reopen the folder, because two threads list /proc and must not share a position.
  const auto opened = folder.open_folder(path);
  std::vector<std::string> names;
  if (opened) names = opened->names().value_or(names);
  std::erase_if(names, [](const std::string& name) { return !parse_number<int>(name); });
  return names;
}

struct Process {
  std::string folder;
  std::string status;
};

// A process whose first thread has exited shows its memory and files only through the others.
std::vector<Process> processes_in(const Folder& proc) {
  std::vector<Process> processes;
  for (const std::string& pid : numbered_entries(proc, "")) {
    Process process{pid, proc.read(pid + "/status").value_or("")};
    if (!process.status.contains("\nRssAnon:")) {
      for (const std::string& thread : numbered_entries(proc, pid + "/task")) {
        const std::string folder = cat(pid, "/task/", thread);
        process = {folder, proc.read(folder + "/status").value_or("")};
        if (process.status.contains("\nRssAnon:")) break;
      }
    }
    processes.push_back(std::move(process));
  }
  return processes;
}

std::uint64_t kilobytes(std::string_view text, std::string_view key) {
  return number_after(text, key).value_or(0) * kKiB;
}

dev_t memfd_device() {
  static const dev_t device = [] {
    const Fd sample(memfd_create("sample", MFD_CLOEXEC));
    const auto status = stat_of(sample.get());
    return status ? status->st_dev : 0;
  }();
  return device;
}

// /proc/PID/fd of a non-dumpable process belongs to root. We own the process's user namespace, so
// pidfd_getfd can still copy each descriptor. That needs the process's pid on the host.
void visit_hidden_files(pid_t init, const auto& visit) {
  const auto host = Folder::open("/proc");
  for (const pid_t pid : descendants_of({init})) {
    if (!host || host->open_folder(cat(pid, "/fd"))) continue;
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    for (const std::string& number : numbered_entries(*host, cat(pid, "/fdinfo"))) {
      const Fd file(static_cast<int>(
          syscall(SYS_pidfd_getfd, process.get(), parse_number<int>(number).value_or(-1), 0)));
      if (const auto status = stat_of(file.get())) visit(*status);
    }
  }
}

std::uint64_t unnamed_shared_bytes(const Folder& proc, const Process& process,
                                   const UnnamedFiles& open) {
  const auto file = proc.open_file(process.folder + "/smaps", O_RDONLY);
  const std::string maps = file ? read_all(file->get(), 128 * kMiB).value_or("") : "";
  std::uint64_t bytes = 0;
  bool counts = false;
  for (const std::string_view line : split(maps, '\n')) {
    if (line.starts_with("Pss:")) {
      if (counts) bytes += kilobytes(line, "Pss:");
      counts = false;
    } else if (line.contains(" /dev/zero") || line.contains(" [anon_shmem:")) {
      counts = true;
    } else if (line.contains(" /memfd:")) {
      counts = !open.memfd_inodes.contains(
          parse_number<std::uint64_t>(split(line, ' ').at(4)).value_or(0));
    }
  }
  return bytes;
}

}  // namespace

ProcessUsage read_process_usage(const Folder& proc) {
  ProcessUsage usage;
  for (const auto& [folder, status] : processes_in(proc)) {
    usage.tasks += number_after(status, "Threads:").value_or(0);
    usage.resident_bytes += kilobytes(status, "RssAnon:") + kilobytes(status, "RssShmem:") +
                            kilobytes(status, "VmSwap:");
  }
  return usage;
}

Millis read_cpu_time(const Folder& proc) {
  // utime, stime, cutime and cstime, counted from the field after the name.
  constexpr std::size_t kFirstField = 11;
  constexpr std::size_t kFields = 4;
  std::int64_t ticks = 0;
  for (const std::string& pid : numbered_entries(proc, "")) {
    const std::string line = proc.read(pid + "/stat").value_or("");
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    for (std::size_t index = kFirstField; index < std::min(kFirstField + kFields, fields.size());
         ++index)
      ticks += parse_number<std::int64_t>(fields[index]).value_or(0);
  }
  return Millis(ticks * 1000 / sysconf(_SC_CLK_TCK));
}

UnnamedFiles find_unnamed_files(const Folder& proc, pid_t init, dev_t counted_device) {
  UnnamedFiles files;
  std::set<std::pair<dev_t, ino_t>> seen;
  const auto count = [&](const struct stat& file) {
    if (!S_ISREG(file.st_mode) || file.st_nlink > 0 || file.st_dev == counted_device ||
        !seen.emplace(file.st_dev, file.st_ino).second)
      return;
    const bool in_memory = file.st_dev == memfd_device();
    (in_memory ? files.memory_bytes : files.disk_bytes) +=
        static_cast<std::uint64_t>(file.st_blocks) * 512;
    if (in_memory) files.memfd_inodes.insert(file.st_ino);
  };
  int unreadable_processes = 0;
  for (const Process& process : processes_in(proc)) {
    const auto descriptors = proc.open_folder(process.folder + "/fd");
    if (!descriptors) {
      ++unreadable_processes;
      continue;
    }
    for (const std::string& number : numbered_entries(*descriptors, "")) {
      if (struct stat file{}; fstatat(descriptors->get(), number.c_str(), &file, 0) == 0)
        count(file);
    }
  }
  // Two processes are always non-dumpable: init and the command's shepherd.
  if (unreadable_processes > 2) visit_hidden_files(init, count);
  return files;
}

HeldFiles files_held_beneath(const Folder& proc, const std::string& folder) {
  HeldFiles held;
  const auto follow = [&](const Folder& holder, const std::string& link) {
    const std::string path = holder.read_link(link).value_or("");
    if (path.starts_with(folder + '/'))
      fstatat(holder.get(), link.c_str(), &held[path.substr(folder.size() + 1)], 0);
  };
  for (const Process& process : processes_in(proc)) {
    const auto top = proc.open_folder(process.folder);
    const auto descriptors = proc.open_folder(process.folder + "/fd");
    if (!top || !descriptors) continue;
    follow(*top, "cwd");
    for (const std::string& number : numbered_entries(*descriptors, ""))
      follow(*descriptors, number);
  }
  return held;
}

bool holds_files_for_writing(const Folder& proc) {
  return std::ranges::any_of(processes_in(proc), [&](const Process& process) {
    // Init and its helpers hide theirs, and have none.
    if (process.status.starts_with("Name:\tsandbox-init\n")) return false;
    const Folder descriptors = proc.open_folder(process.folder + "/fd").value_or(Folder());
    for (const std::string& number : numbered_entries(descriptors, "")) {
      // The link's own mode says how the file was opened.
      const auto link = descriptors.status(number);
      if (struct stat target{}; link && (link->st_mode & S_IWUSR) != 0 &&
                                fstatat(descriptors.get(), number.c_str(), &target, 0) == 0 &&
                                S_ISREG(target.st_mode) && target.st_nlink > 0)
        return true;
    }
    const auto file = proc.open_file(process.folder + "/maps", O_RDONLY);
    const auto maps = file ? read_all(file->get(), 128 * kMiB) : fail(file.error());
    return !maps || std::ranges::any_of(split(*maps, '\n'), [](std::string_view line) {
      const std::string_view mode = line.substr(line.find(' ') + 1, 4);
      return mode.contains('w') && mode.contains('s') && !line.ends_with(" (deleted)");
    });
  });
}

std::set<ino_t> inodes_watched_on(const Folder& proc, dev_t device) {
  // Each watch is a line "inotify wd:1 ino:2a sdev:2f ...", in hexadecimal.
  const auto field = [](std::string_view line, std::string_view name) {
    std::uint64_t value = 0;
    if (const std::size_t start = line.find(name); start != std::string_view::npos)
      std::from_chars(line.begin() + start + name.size(), line.end(), value, 16);
    return value;
  };
  // The kernel prints its own form of a device number.
  const std::uint64_t wanted = (std::uint64_t{major(device)} << 20U) | minor(device);
  std::set<ino_t> inodes;
  for (const Process& process : processes_in(proc)) {
    const Folder descriptors = proc.open_folder(process.folder + "/fd").value_or(Folder());
    for (const std::string& number : numbered_entries(descriptors, "")) {
      if (descriptors.read_link(number) != "anon_inode:inotify") continue;
      const auto file = proc.open_file(cat(process.folder, "/fdinfo/", number), O_RDONLY);
      const std::string watches = file ? read_all(file->get(), 128 * kMiB).value_or("") : "";
      for (const std::string_view line : split(watches, '\n')) {
        if (field(line, " sdev:") == wanted) inodes.insert(field(line, " ino:"));
      }
    }
  }
  return inodes;
}

std::uint64_t proportional_resident_bytes(const Folder& proc, const UnnamedFiles& open) {
  std::uint64_t bytes = 0;
  for (const Process& process : processes_in(proc)) {
    const auto rollup = proc.read(process.folder + "/smaps_rollup");
    if (!rollup) {
      // The process has exited or is hidden from us. If it is hidden, its status still gives its
      // size.
      const std::string status = proc.read(process.folder + "/status").value_or("");
      bytes += kilobytes(status, "RssAnon:") + kilobytes(status, "RssShmem:");
      continue;
    }
    bytes += kilobytes(*rollup, "Pss_Anon:") + kilobytes(*rollup, "SwapPss:");
    if (kilobytes(*rollup, "Pss_Shmem:") > kMiB) bytes += unnamed_shared_bytes(proc, process, open);
  }
  return bytes;
}

std::uint64_t sysv_segment_bytes(std::string_view table) {
  constexpr std::size_t kResidentColumn = 14;
  std::uint64_t bytes = 0;
  for (const std::string_view line : split(table, '\n')) {
    const auto columns = split(line, ' ');
    for (std::size_t column = kResidentColumn; column < columns.size(); ++column) {
      bytes += parse_number<std::uint64_t>(columns[column]).value_or(0);
    }
  }
  return bytes;
}

}  // namespace sandboxd
