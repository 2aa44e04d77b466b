#include "host/mount_table.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// The kernel writes spaces, line ends and backslashes as \ooo.
std::string unescape(std::string_view field) {
  std::string text;
  for (std::size_t index = 0; index < field.size(); ++index) {
    if (field[index] == '\\' && index + 3 < field.size()) {
      text += static_cast<char>(((field[index + 1] - '0') * 64) + ((field[index + 2] - '0') * 8) +
                                (field[index + 3] - '0'));
      index += 3;
    } else {
      text += field[index];
    }
  }
  return text;
}

}  // namespace

MountTable::MountTable(std::string_view mountinfo, std::uint64_t generation)
    : generation_(generation) {
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 9) continue;
    entries_.push_back({std::string(fields[2]), unescape(fields[3]), unescape(fields[4]),
                        unescape(fields[fields.size() - 2])});
  }
}

const MountTable::Entry* MountTable::mount_holding(const std::string& path) const {
  const Entry* holder = nullptr;
  for (const Entry& entry : entries_) {
    const bool deeper = holder == nullptr || entry.point.size() >= holder->point.size();
    if (deeper && is_within(path, entry.point)) holder = &entry;
  }
  return holder;
}

std::vector<std::string> MountTable::aliases_of(const std::string& path) const {
  std::vector<std::string> aliases{path};
  const Entry* holder = mount_holding(path);
  if (holder == nullptr) return aliases;
  const std::string on_device = join_path(holder->root, relative_to(path, holder->point));
  for (const Entry& entry : entries_) {
    if (entry.device != holder->device) continue;
    std::string alias;
    if (is_within(on_device, entry.root)) {
      alias = join_path(entry.point, relative_to(on_device, entry.root));
    } else if (is_within(entry.root, on_device)) {
      alias = entry.point;
    }
    const bool reachable = !alias.empty() && mount_holding(alias) == &entry;
    if (reachable && std::ranges::count(aliases, alias) == 0) aliases.push_back(alias);
  }
  return aliases;
}

std::optional<std::string> MountTable::first_mount_beneath(const std::string& folder) const {
  for (const Entry& entry : entries_) {
    if (entry.point != folder && is_within(entry.point, folder)) return entry.point;
  }
  return std::nullopt;
}

std::string MountTable::device_path_of(const std::string& path) const {
  const Entry* holder = mount_holding(path);
  return holder == nullptr ? "" : holder->source;
}

Result<std::shared_ptr<const MountTable>> MountWatcher::current() {
  const std::scoped_lock lock(mutex_);
  if (!mountinfo_) mountinfo_ = TRY(open_file("/proc/self/mountinfo", O_RDONLY));
  std::array changed{pollfd{mountinfo_.get(), POLLPRI, 0}};
  if (wait_for_any(changed, {})) table_.reset();
  if (!table_) {
    table_ = std::make_shared<const MountTable>(TRY(read_from_start(mountinfo_.get(), 64 * kMiB)),
                                                ++generation_);
  }
  return table_;
}

}  // namespace sandboxd
