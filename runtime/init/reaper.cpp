#include "init/reaper.h"

#include <sys/wait.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/process/process_tree.h"
#include "init/child_signals.h"
#include "init/paused_processes.h"
#include "init/shepherd.h"
#include "ipc/init_messages.h"
#include "ipc/sockets.h"

namespace sandboxd {
namespace {

// A process may fork between our reading its children and killing it, so killing repeats.
constexpr Millis kKillInterval{5};

// Signals parents first, so that none survives to report its child's death.
void signal_trees(std::vector<pid_t> roots, int number) {
  for (const pid_t process : descendants_of(std::move(roots))) {
    kill(process, number);
    if (number == SIGTERM) kill(process, SIGCONT);
  }
}

class Reaper {
 public:
  Reaper(const Fd& control, Confinement& confinement)
      : control_(control), confinement_(confinement) {}

  Result<> run() {
    Fd children = TRY(watch_children());
    while (true) {
      std::array events{readable(control_.get()), readable(children.get())};
      wait_for_any(events, next_kill_);
      if (events[1].revents != 0) {
        acknowledge_children(children);
        reap();
      }
      if (events[0].revents != 0 && !handle_request()) return {};
      if (Clock::now() >= next_kill_) kill_pending_trees();
    }
  }

 private:
  struct Shepherd {
    std::uint64_t id = 0;
    bool kill_requested = false;
  };

  // Handles one request. Returns false if the daemon has disconnected.
  bool handle_request() {
    auto request = receive<InitRequest>(control_);
    if (!request) return false;
    if (const auto* prepare = request->as<PrepareCommand>()) {
      fork_shepherd(*prepare, std::move(request->descriptors.at(0)));
    } else if (const auto* signal = request->as<SignalTree>()) {
      signal_commands(*signal);
    } else if (const auto* pause = request->as<Pause>()) {
      const Result<> outcome = set_paused(*pause);
      best_effort(send<InitReply>(control_, outcome ? InitReply(*pause) : outcome.error()));
    } else if (request->as<FetchNameServer>() != nullptr) {
      const int held = confinement_.name_server.get();
      best_effort(
          send<InitReply>(control_, FetchNameServer{}, std::span(&held, held >= 0 ? 1 : 0)));
    } else if (const auto* wanted = request->as<MakeSocket>()) {
      const Fd socket = make_stream_socket(wanted->family).value_or(Fd());
      const int made = socket.get();
      best_effort(send<InitReply>(control_, *wanted, std::span(&made, socket ? 1 : 0)));
    }
    return true;
  }

  void fork_shepherd(const PrepareCommand& request, Fd channel) {
    const pid_t shepherd = fork();
    if (shepherd == 0) run_shepherd(std::move(channel), request.terminal, confinement_);
    if (shepherd > 0) {
      shepherds_[shepherd] = {.id = request.id};
    } else {
      best_effort(send<ShepherdEvent>(channel, fail_errno("start a process").error()));
    }
  }

  void signal_commands(const SignalTree& request) {
    for (auto& [pid, shepherd] : shepherds_) {
      if (request.id && request.id != shepherd.id) continue;
      if (request.number == SIGKILL) {
        shepherd.kill_requested = true;
        next_kill_ = {};
      } else {
        signal_trees(children_of(pid), request.number);
      }
    }
  }

  Result<> set_paused(const Pause& request) {
    if (!request.paused) {
      pause_.reset();
      return {};
    }
    std::vector<pid_t> shepherds;
    shepherds.reserve(shepherds_.size());
    for (const auto& [pid, shepherd] : shepherds_) shepherds.push_back(pid);
    if (!request.is_frozen) pause_.emplace(shepherds);
    return wait_for_idle_shepherds(shepherds);
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      // A workload has our uid, so it can stop or kill a shepherd. A stopped shepherd is resumed,
      // and a killed one's processes are killed too.
      if (WIFSTOPPED(status)) {
        kill(child, SIGCONT);
      } else if (shepherds_.erase(child) > 0 && status != 0) {
        next_kill_ = {};
      }
    }
  }

  // Also kills every child that is not a shepherd: it is an orphan whose shepherd has died.
  void kill_pending_trees() {
    std::vector<pid_t> victims;
    for (const pid_t child : children_of(getpid())) {
      const auto shepherd = shepherds_.find(child);
      if (shepherd == shepherds_.end()) {
        victims.push_back(child);
      } else if (shepherd->second.kill_requested) {
        const std::vector<pid_t> children = children_of(child);
        victims.insert(victims.end(), children.begin(), children.end());
      }
    }
    const bool kills_remain = std::ranges::any_of(
        shepherds_, [](const auto& entry) { return entry.second.kill_requested; });
    next_kill_ = victims.empty() && !kills_remain ? kNever : Clock::now() + kKillInterval;
    signal_trees(std::move(victims), SIGKILL);
  }

  const Fd& control_;
  Confinement& confinement_;
  std::map<pid_t, Shepherd> shepherds_;
  Clock::time_point next_kill_ = kNever;
  std::optional<PausedProcesses> pause_;
};

}  // namespace

Result<> serve_as_reaper(const Fd& control, Confinement& confinement) {
  return Reaper(control, confinement).run();
}

}  // namespace sandboxd
