#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"

namespace sandboxd {

// Folders for the layers of sandboxes, and other files that need not outlive the daemon. Making and
// removing folders is a large part of a sandbox's cost, so those that no workload ever sees are
// used again: the top one, and the overlays' work folders in it.
class Scratch {
 public:
  static constexpr std::string_view kWorkPrefix = "work-";

  Scratch(std::string path, std::size_t most_spares)
      : path_(std::move(path)), most_spares_(most_spares) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Gives the paths of what an earlier daemon left, for the caller to keep or remove.
  Result<std::vector<std::string>> set_aside_leftovers();
  // A path at which nothing exists.
  [[nodiscard]] std::string new_path();

  // A folder that is empty but for empty work folders.
  Result<std::string> take();
  Result<> give_back(const std::string& folder);

 private:
  std::string path_;
  std::size_t most_spares_;
  std::mutex mutex_;
  std::uint64_t next_ = 0;
  std::vector<std::string> spares_;
};

}  // namespace sandboxd
