#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "base/folder.h"
#include "limits/disk_growth.h"

namespace sandboxd {

// The CPU time of each process of a sandbox. While none of them advances, the sandbox cannot take
// memory or disk, or start a process.
class ProcessClocks {
 public:
  // True if nothing has run since the last call. It lists the processes only when those that it
  // knows have stood still.
  bool have_stood_still(pid_t init, const Folder& proc);
  [[nodiscard]] bool any_has_advanced() const;

 private:
  void read();

  std::vector<pid_t> processes_;
  std::vector<std::int64_t> times_;
};

// A host file that a mount hides. The kernel drops that mount if the host replaces the file.
struct CoveredFile {
  std::string path;
  FileId id;
};

// One thread that watches all idle sandboxes, for far less than sampling them would cost. Safe from
// any thread.
class IdleWatcher {
 public:
  explicit IdleWatcher(DiskGrowth& disk) : disk_(disk) {}

  // Returns once a process has run, or a file has been uncovered.
  void wait(const std::stop_token& stop, const ProcessClocks& clocks,
            const std::vector<CoveredFile>& covered);

 private:
  struct Sleeper {
    const ProcessClocks& clocks;
    const std::vector<CoveredFile>& covered;
    std::condition_variable_any wake;
    bool is_woken = false;
  };

  void run(const std::stop_token& stop);
  void check_sleepers(bool checks_files);

  DiskGrowth& disk_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Sleeper*> sleepers_;
  std::jthread thread_;
};

}  // namespace sandboxd
