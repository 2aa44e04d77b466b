#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "wire/plan_messages.h"

namespace sandboxd {

// One workspace's plans, each in a file.
class PlanShelf {
 public:
  // The plan is held for as long as this is.
  using Hold = std::shared_ptr<const std::string>;

  explicit PlanShelf(std::string folder) : folder_(std::move(folder)) {}

  // Without their content.
  [[nodiscard]] std::vector<StoredPlan> list();
  [[nodiscard]] bool has(const std::string& id);
  Result<StoredPlan> read(const std::string& id);
  // Null if another has it.
  [[nodiscard]] Hold hold(const std::string& id);
  Result<Hold> add(const StoredPlan& plan);
  // For whoever holds it.
  Result<> save(const StoredPlan& plan);
  // The workspace is being removed, and another may get its folder's name.
  void close();

 private:
  struct Entry {
    bool is_open = false;
    bool is_running = false;
    std::weak_ptr<const std::string> hold;
  };

  std::unique_lock<std::mutex> lock_and_load();
  [[nodiscard]] std::string path_of(const std::string& id) const;
  Result<> write(const StoredPlan& plan);

  const std::string folder_;
  std::mutex mutex_;
  bool loaded_ = false;
  bool closed_ = false;
  std::map<std::string, Entry> entries_;
};

}  // namespace sandboxd
