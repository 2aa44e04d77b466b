#include "sandbox/machine_files.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

namespace {

constexpr const char* kOnlineCpus = "/sys/devices/system/cpu/online";

// Each is read once, since /proc/cpuinfo takes milliseconds on a large machine.
struct HostFacts {
  std::string meminfo = read_file("/proc/meminfo").value_or("");
  std::string cpuinfo = read_file("/proc/cpuinfo").value_or("");
  std::string stat = read_file("/proc/stat").value_or("");
  bool has_online_list = path_exists(kOnlineCpus);
  std::uint64_t memory =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::size_t cpus = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
};

std::string limited_meminfo(std::string_view original, std::uint64_t limit) {
  // The rest is left for the program that asks.
  const std::uint64_t available = limit / 16 * 15;
  std::string text;
  for (const std::string_view line : split(original, '\n')) {
    const std::string_view name = line.substr(0, line.find(':'));
    std::uint64_t bytes = name == "MemFree" || name == "MemAvailable" ? available : 0;
    if (name == "MemTotal" || name == "CommitLimit") bytes = limit;
    const bool is_kept = !line.ends_with(" kB") || name == "Hugepagesize" || name == "VmallocTotal";
    text += is_kept ? cat(line, '\n') : cat(name, ":       ", bytes / kKiB, " kB\n");
  }
  return text;
}

bool is_left_out(std::string_view number, const std::vector<std::uint32_t>& cpus) {
  const auto cpu = parse_number<std::uint32_t>(trim(number));
  return cpu && !std::ranges::binary_search(cpus, *cpu);
}

std::string limited_cpuinfo(std::string_view original, const std::vector<std::uint32_t>& cpus) {
  std::string text;
  while (!original.empty()) {
    const std::string_view block = original.substr(0, original.find("\n\n"));
    const std::string_view first = block.substr(0, block.find('\n'));
    if (!is_left_out(first.substr(first.find(':') + 1), cpus)) text += cat(block, "\n\n");
    original.remove_prefix(std::min(original.size(), block.size() + 2));
  }
  return text;
}

std::string limited_stat(std::string_view original, const std::vector<std::uint32_t>& cpus) {
  std::string text;
  for (const std::string_view line : split(original, '\n')) {
    if (!line.starts_with("cpu") || !is_left_out(line.substr(3, line.find(' ') - 3), cpus))
      text += cat(line, '\n');
  }
  return text;
}

}  // namespace

std::vector<Mount> files_for_limits(std::uint64_t memory, std::vector<std::uint32_t> cpus) {
  static const HostFacts host;
  std::vector<Mount> files;
  const auto add = [&](const char* path, std::string text) {
    if (!text.empty())
      files.push_back({.kind = MountKind::generated_file,
                       .target = path,
                       .mode = S_IFREG | 0444,
                       .text = std::move(text)});
  };
  if (memory < host.memory) add("/proc/meminfo", limited_meminfo(host.meminfo, memory));
  if (cpus.size() >= host.cpus) return files;
  std::ranges::sort(cpus);
  add("/proc/cpuinfo", limited_cpuinfo(host.cpuinfo, cpus));
  add("/proc/stat", limited_stat(host.stat, cpus));
  if (host.has_online_list) add(kOnlineCpus, join(cpus, ",") + '\n');
  return files;
}

}  // namespace sandboxd
