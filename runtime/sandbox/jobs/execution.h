#pragma once

#include "sandbox/jobs/explain.h"
#include "sandbox/jobs/runnable.h"
#include "sandbox/sandbox.h"

namespace sandboxd {

struct CommandSpec {
  Command command;
  std::optional<Terminal> terminal;
  // The workload's ends, which are closed here once it has them.
  std::vector<Fd> pipes;
  // The sealed program, if the command sends one.
  Fd program;
  std::optional<Millis> timeout;
  std::string timeout_option = "--timeout";
  // Whether warnings are given as notices while the command runs. The report has them either way.
  bool warns_early = false;
  // Without this, the processes that the command leaves running are killed when it exits.
  bool keeps_leftovers = false;
  // Held until no process of the command is left.
  std::vector<Gateway::Publication> publications;
  std::shared_ptr<const Gateway::Widening> network;
  // These two are for a service, and come from the daemon itself.
  Fd socket_for_input;
  Fd denial_log;
};

// One command in a sandbox, from its launch to its report.
class Execution final : public Runnable {
 public:
  static Result<std::unique_ptr<Execution>> start(SandboxLease sandbox, const Caller& caller,
                                                  CommandSpec spec);
  Execution(SandboxLease sandbox, CommandChannel channel, Observations seen);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() override;

  void wait(std::span<pollfd> others, Clock::time_point deadline) override;
  void forward(const ForwardSignal& signal) override;
  // Kills the command and all its descendants.
  void cancel() override { stop_for(StopCause::cancelled); }
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const override { return outcome_; }
  [[nodiscard]] bool over() const override { return over_; }
  Fd take_terminal() override { return std::move(terminal_); }
  std::vector<std::string> take_notices() override;
  bool take_suspension() override { return std::exchange(suspended_, false); }
  int take_pid() override { return std::exchange(pid_, 0); }

 private:
  [[nodiscard]] Clock::duration elapsed() const { return Clock::now() - start_; }
  // The caller's generated files that the sandbox was built without, and that can still be made.
  std::map<std::string, std::string> missing_files(const Caller& caller);
  Result<> launch(const Caller& caller, CommandSpec& spec);
  void read_event();
  void on_exit(CommandExited exit);
  void check_clocks();
  void stop_for(StopCause why);
  void kill_tree();
  void finish();
  [[nodiscard]] std::vector<std::string> find_clues() const;

  SandboxLease sandbox_;
  SandboxContext& context_ = sandbox_->context();
  CommandChannel channel_;
  Watchdog::Watch watch_;
  Observations seen_;
  // Absent for our own programs, which need no clues.
  std::optional<Command> command_;
  Environment search_path_;
  Fd terminal_;
  // While it is held, `sandbox-ctl home rm` refuses.
  Fd home_lock_;
  std::vector<Gateway::Publication> publications_;
  std::shared_ptr<const Gateway::Widening> network_;
  std::uint64_t network_mark_ = sandbox_->network_mark();
  std::uint64_t noticed_mark_ = network_mark_;
  bool has_told_denial_ = false;
  std::vector<std::string> setup_warnings_;
  std::set<std::string> announced_;
  std::optional<Result<Report>> outcome_;
  int pid_ = 0;
  bool warns_early_ = false;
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
