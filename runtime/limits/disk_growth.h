#pragma once

#include <mutex>

#include "base/fd.h"

namespace sandboxd {

// Counts the bytes by which a file system's free space has fallen, whoever took them. One system
// call thus tells how much a sandbox can have written at most, however many files it has. Safe from
// any thread.
class DiskGrowth {
 public:
  explicit DiskGrowth(const std::string& path);

  // It never falls. Space that is freed hides only what was taken since the last call.
  std::uint64_t total();
  // False for a file system that may count a write only when it is flushed.
  [[nodiscard]] bool is_prompt() const { return is_prompt_; }

 private:
  Fd folder_;
  bool is_prompt_ = false;
  std::mutex mutex_;
  std::uint64_t free_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace sandboxd
