#pragma once

#include "workspace/workspace.h"

namespace sandboxd {

// The named locks with which clients take turns in a workspace. The daemon gives the names no
// meaning. Safe from any thread.
class LockTable {
 public:
  // One connection's locks. They are released when it is destroyed.
  class Holder {
   public:
    explicit Holder(LockTable& table) : table_(table) {}
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder();

    Result<LockState> acquire(const std::shared_ptr<Workspace>& workspace,
                              const LockRequest& request);
    void release(const Workspace& workspace, const std::string& name);
    [[nodiscard]] bool holds(const Workspace& workspace, const std::string& name) const;

   private:
    LockTable& table_;
  };

  [[nodiscard]] bool is_locked(const Workspace& workspace, const std::string& name) const;

 private:
  struct Entry {
    // A removed workspace's id may be used again, so entries compare the object itself.
    std::shared_ptr<Workspace> workspace;
    std::string name;
    std::string label;
    const Holder* holder = nullptr;
  };

  [[nodiscard]] const Entry* find(const Workspace& workspace, const std::string& name) const;

  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::vector<Entry> entries_;
};

}  // namespace sandboxd
