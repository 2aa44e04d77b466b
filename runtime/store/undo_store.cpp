#include "store/undo_store.h"

#include <ranges>

#include "base/files.h"
#include "base/names.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"

namespace sandboxd {

UndoStore::UndoStore(const std::string& state_folder, Limits limits)
    : path_(state_folder + "/undo"), limits_(limits) {
  for (const std::string& id : Folder::open(path_).value_or(Folder()).readable_names()) add(id);
}

Result<std::string> UndoStore::reserve() const {
  // The clock may have been set back since the last apply.
  std::unique_lock lock(mutex_);
  const std::string last = records_.empty() ? "" : records_.rbegin()->first;
  lock.unlock();
  const std::int64_t after_last =
      parse_number<std::int64_t>(last.substr(0, last.find('-'))).value_or(0) + 1;
  std::string id = random_id(cat(std::max(unix_nanoseconds(), after_last)));
  TRY(Folder::create(folder_of(id).path));
  return id;
}

void UndoStore::add(const std::string& id) {
  const UndoFolder folder = folder_of(id);
  const auto text = read_file(folder.record(), 64 * kMiB);
  if (!text && text.error().error_number == ENOENT) {
    best_effort(remove_tree(folder.path));
    return;
  }
  // A damaged one belongs to no workspace. Its files stay for as long as any others would.
  UndoRecord record = from_stored<UndoRecord>(text.value_or(""))
                          .value_or(UndoRecord{.applied = unix_milliseconds()});
  record.id = id;
  const std::scoped_lock lock(mutex_);
  records_[id] = std::move(record);
}

void UndoStore::remove(const std::string& id) {
  std::unique_lock lock(mutex_);
  records_.erase(id);
  lock.unlock();
  best_effort(remove_tree(folder_of(id).record()));
  best_effort(remove_tree(folder_of(id).path));
}

void UndoStore::trim() {
  std::vector<std::string> dropped;
  std::unique_lock lock(mutex_);
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  for (const auto& [id, record] : std::views::reverse(records_)) {
    bytes += record.bytes;
    if (++count > kMostRecords || bytes > limits_.bytes ||
        unix_milliseconds() - record.applied > limits_.retention.count())
      dropped.push_back(id);
  }
  lock.unlock();
  for (const std::string& id : dropped) remove(id);
}

std::vector<UndoRecord> UndoStore::list(
    const std::function<bool(const UndoRecord&)>& wanted) const {
  const std::scoped_lock lock(mutex_);
  std::vector<UndoRecord> found;
  for (const auto& [id, record] : std::views::reverse(records_)) {
    if (wanted(record)) found.push_back(record);
  }
  return found;
}

}  // namespace sandboxd
