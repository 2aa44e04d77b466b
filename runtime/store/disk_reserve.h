#pragma once

#include <mutex>
#include <string>

namespace sandboxd {

// A little room on the state's disk, held in files. When a workload has filled the disk, it is
// given up, so that the changes can still be kept, reviewed and applied. Safe from any thread.
class DiskReserve {
 public:
  explicit DiskReserve(std::string state_folder) : state_folder_(std::move(state_folder)) {}

  // For before a command. It takes at most half of the room that there is.
  void refill();
  void release();
  void release_if_disk_is_full();
  // False if what is left must go to the step at hand, and not to keeping a way back.
  [[nodiscard]] bool has_room_to_spare() const;

 private:
  [[nodiscard]] std::string path() const { return state_folder_ + "/reserve"; }

  std::string state_folder_;
  std::mutex mutex_;
  bool is_whole_ = false;
};

}  // namespace sandboxd
