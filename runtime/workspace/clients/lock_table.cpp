#include "workspace/clients/lock_table.h"

namespace sandboxd {

const LockTable::Entry* LockTable::find(const Workspace& workspace, const std::string& name) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.workspace.get() == &workspace && entry.name == name;
  });
  return found == entries_.end() ? nullptr : &*found;
}

bool LockTable::is_locked(const Workspace& workspace, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return find(workspace, name) != nullptr;
}

LockTable::Holder::~Holder() {
  const std::scoped_lock lock(table_.mutex_);
  if (std::erase_if(table_.entries_, [&](const Entry& entry) { return entry.holder == this; }) > 0)
    table_.released_.notify_all();
}

Result<LockState> LockTable::Holder::acquire(const std::shared_ptr<Workspace>& workspace,
                                             const LockRequest& request) {
  constexpr std::ptrdiff_t kMostLocks = 16;
  constexpr Millis kLongestWait{5000};
  TRY(check_name(request.name));
  std::unique_lock lock(table_.mutex_);
  const Entry* entry = nullptr;
  const bool is_available =
      table_.released_.wait_for(lock, std::clamp(request.wait, Millis(0), kLongestWait), [&] {
        entry = table_.find(*workspace, request.name);
        return entry == nullptr || entry->holder == this;
      });
  if (!is_available) return LockState{entry->label};
  if (entry != nullptr) return LockState{};
  if (std::ranges::count(table_.entries_, this, &Entry::holder) >= kMostLocks)
    return fail(ErrorKind::resource_limit, cat("a connection may hold ", kMostLocks, " locks"),
                "release one");
  table_.entries_.push_back({workspace, request.name, request.label.substr(0, 200), this});
  return LockState{};
}

void LockTable::Holder::release(const Workspace& workspace, const std::string& name) {
  const std::scoped_lock lock(table_.mutex_);
  std::erase_if(table_.entries_, [&](const Entry& entry) {
    return entry.holder == this && entry.workspace.get() == &workspace && entry.name == name;
  });
  table_.released_.notify_all();
}

bool LockTable::Holder::holds(const Workspace& workspace, const std::string& name) const {
  const std::scoped_lock lock(table_.mutex_);
  const Entry* entry = table_.find(workspace, name);
  return entry != nullptr && entry->holder == this;
}

}  // namespace sandboxd
