#pragma once

#include "daemon/explain.h"
#include "daemon/sandbox.h"

namespace sandboxd {

struct ExecutionPlan {
  Command command;
  std::optional<Terminal> terminal;
  // The workload's ends, which are closed here once it has them.
  std::vector<Fd> pipes;
  std::optional<Millis> timeout;
  std::string timeout_option = "--timeout";
  // Otherwise what the command leaves running is killed.
  bool keeps_leftovers = false;
};

// One command in a sandbox, from its launch to its report. One thread at a time drives it, by
// calling `wait`.
class Execution {
 public:
  static Result<std::unique_ptr<Execution>> start(Host& host, std::shared_ptr<Sandbox> sandbox,
                                                  const Caller& caller, ExecutionPlan plan);

  Execution(Host& host, std::shared_ptr<Sandbox> sandbox, CommandChannel channel,
            Observations seen);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // Returns once anything has happened, here or on `others`, whose revents it sets.
  void wait(std::span<pollfd> others, Clock::time_point deadline = kNever);
  void forward(const ForwardSignal& signal) const;
  // Kills the command and all its descendants.
  void cancel() { intervene(Intervention::cancelled); }

  // Set when the command has ended, or could not start.
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const { return outcome_; }
  // No process of it is left.
  [[nodiscard]] bool over() const { return over_; }
  [[nodiscard]] Clock::duration elapsed() const { return Clock::now() - start_; }
  Fd take_terminal() { return std::move(terminal_); }
  bool take_suspension() { return std::exchange(suspended_, false); }
  // Warnings that are due now. The report repeats them.
  std::vector<std::string> take_new_warnings();

 private:
  Result<> launch(const Caller& caller, ExecutionPlan& plan);
  void read_event();
  void on_exit(CommandExited exit);
  void check_clocks();
  void intervene(Intervention why);
  void kill_tree();
  void finish();

  Host& host_;
  std::shared_ptr<Sandbox> sandbox_;
  CommandChannel channel_;
  Watchdog::Watch watch_;
  Observations seen_;
  Fd terminal_;
  std::vector<std::string> setup_warnings_;
  std::set<std::string> announced_;
  std::optional<Result<Report>> outcome_;
  bool keeps_leftovers_ = false;
  bool suspended_ = false;
  bool over_ = false;
  bool killing_ = false;

  Clock::time_point start_ = Clock::now();
  Clock::time_point next_tick_;
  Clock::time_point timeout_at_ = kNever;
  Clock::time_point kill_at_ = kNever;
  Clock::time_point give_up_at_ = kNever;
};

}  // namespace sandboxd
