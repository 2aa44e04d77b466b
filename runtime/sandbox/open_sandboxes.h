#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace sandboxd {

class Sandbox;

// The sandboxes whose network a person can open further. Safe from any thread.
class OpenSandboxes {
 public:
  void add(std::weak_ptr<Sandbox> sandbox) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sandboxes_, [](const auto& other) { return other.expired(); });
    sandboxes_.push_back(std::move(sandbox));
  }

  [[nodiscard]] std::vector<std::shared_ptr<Sandbox>> all() const {
    std::vector<std::shared_ptr<Sandbox>> held;
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : sandboxes_) {
      if (auto sandbox = entry.lock()) held.push_back(std::move(sandbox));
    }
    return held;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Sandbox>> sandboxes_;
};

}  // namespace sandboxd
