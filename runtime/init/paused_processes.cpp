#include "init/paused_processes.h"

#include <algorithm>
#include <csignal>
#include <ranges>
#include <thread>

#include "base/folder.h"
#include "base/process/process_tree.h"
#include "base/units.h"

namespace sandboxd {
namespace {

// Returns the state letter from /proc for each thread.
std::string states_of(pid_t process) {
  std::string states;
  const auto threads = Folder::open(cat("/proc/", process, "/task"));
  if (!threads) return states;
  for (const std::string& thread : threads->readable_names()) {
    const std::string line = threads->read(thread + "/stat").value_or("");
    if (const std::size_t end = line.rfind(") "); end != std::string::npos)
      states += line.substr(end + 2, 1);
  }
  return states;
}

}  // namespace

// Parents stop first and continue last, so that no shell sees its job stop.
PausedProcesses::PausedProcesses(const std::vector<pid_t>& shepherds) {
  // Use a deadline, because the parent of a stopped vfork child never reaches the stopped state.
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
  for (bool settled = false; !settled && Clock::now() < deadline;) {
    settled = true;
    for (const pid_t process : descendants_of(shepherds) | std::views::drop(shepherds.size())) {
      if (states_of(process).find_first_not_of("TtZX") == std::string::npos) continue;
      settled = false;
      kill(process, SIGSTOP);
      if (std::ranges::count(stopped_, process) == 0) stopped_.push_back(process);
    }
    if (!settled) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

PausedProcesses::~PausedProcesses() {
  for (const pid_t process : std::views::reverse(stopped_)) kill(process, SIGCONT);
}

Result<> wait_for_idle_shepherds(const std::vector<pid_t>& shepherds) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  for (const pid_t shepherd : shepherds) {
    while (states_of(shepherd).find_first_of("RD") != std::string::npos) {
      if (Clock::now() > deadline)
        return fail(ErrorKind::timeout, "a folder is still being renamed", "try again");
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  return {};
}

}  // namespace sandboxd
