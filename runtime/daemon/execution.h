#pragma once

#include "daemon/explain.h"
#include "daemon/sandbox.h"
#include "daemon/work.h"

namespace sandboxd {

struct ExecutionPlan {
  Command command;
  std::optional<Terminal> terminal;
  // The workload's ends, which are closed here once it has them.
  std::vector<Fd> pipes;
  // If the command says that it is attached.
  Fd program;
  std::optional<Millis> timeout;
  std::string timeout_option = "--timeout";
  // Otherwise what the command leaves running is killed.
  bool keeps_leftovers = false;
  // Held until no process of the command is left.
  std::vector<Gateway::Publication> publications;
  // These two are for a service, and come from the daemon itself.
  Fd socket_for_input;
  Fd denial_log;
};

// One command in a sandbox, from its launch to its report.
class Execution final : public Work {
 public:
  static Result<std::unique_ptr<Execution>> start(Host& host, std::shared_ptr<Sandbox> sandbox,
                                                  const Caller& caller, ExecutionPlan plan);

  Execution(Host& host, std::shared_ptr<Sandbox> sandbox, CommandChannel channel,
            Observations seen);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() override;

  void wait(std::span<pollfd> others, Clock::time_point deadline) override;
  void forward(const ForwardSignal& signal) override;
  // Kills the command and all its descendants.
  void cancel() override { intervene(Intervention::cancelled); }
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const override { return outcome_; }
  [[nodiscard]] bool over() const override { return over_; }
  [[nodiscard]] Clock::duration elapsed() const { return Clock::now() - start_; }
  Fd take_terminal() override { return std::move(terminal_); }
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
  std::vector<Gateway::Publication> publications_;
  std::uint64_t network_mark_ = sandbox_->network_mark();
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
