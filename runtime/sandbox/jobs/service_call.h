#pragma once

#include "sandbox/jobs/service.h"

namespace sandboxd {

// One call of a service, from its place in the queue to its answers. A timeout or a cancellation
// interrupts it, and kills the service only if that does not end it.
class ServiceCall : public Runnable {
 public:
  // `token` marks the call's lines on its channel. Of `command`, it takes the pipes and the
  // timeout.
  static Result<std::unique_ptr<Runnable>> start(std::shared_ptr<Service> service,
                                                 SandboxLease sandbox, const CallRequest& request,
                                                 const std::string& token,
                                                 const CommandSpec& command);
  ServiceCall(std::shared_ptr<Service> service, SandboxLease sandbox, const CallRequest& request,
              const CommandSpec& command);
  ServiceCall(const ServiceCall&) = delete;
  ServiceCall& operator=(const ServiceCall&) = delete;
  ~ServiceCall() override { release(); }

  void wait(std::span<pollfd> others, Clock::time_point deadline) override;
  void forward(const ForwardSignal& signal) override;
  void cancel() override;
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const override { return outcome_; }
  [[nodiscard]] bool over() const override { return outcome_.has_value(); }
  std::vector<std::string> take_notices() override { return std::exchange(progress_, {}); }
  std::optional<CallOutcome> take_call_outcome() override { return std::move(call_); }

 private:
  void write_channel();
  // False when there is nothing more for now.
  bool read_channel();
  void take_line(std::string_view line);
  void take_answer(std::string_view text);
  void check_clocks();
  void interrupt(StopCause why);
  void on_service_end();
  void finish();
  void release();

  std::shared_ptr<Service> service_;
  SandboxLease sandbox_;
  bool is_private_;
  bool tracks_files_;
  bool was_queued_ = false;
  std::string prefix_;
  Fd channel_;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::string unread_;
  // Only the latest line is kept.
  std::vector<std::string> progress_;
  Observations seen_;
  std::uint64_t network_mark_ = sandbox_->network_mark();
  CallOutcome call_;
  std::optional<Result<Report>> outcome_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point timeout_at_ = kNever;
  Clock::time_point kill_at_ = kNever;
};

}  // namespace sandboxd
