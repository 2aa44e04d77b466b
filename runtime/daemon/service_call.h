#pragma once

#include "daemon/service.h"

namespace sandboxd {

// One call of a service, from its place in the queue to its answers. A timeout or a cancellation
// interrupts it, and kills the service only if that does not end it.
class ServiceCall : public Work {
 public:
  // `sandbox` counts as in use until the call ends.
  static Result<std::unique_ptr<Work>> start(std::shared_ptr<Service> service,
                                             std::shared_ptr<Sandbox> sandbox,
                                             const CallRequest& request, const std::string& token,
                                             const std::vector<Fd>& pipes);

  ServiceCall(std::shared_ptr<Service> service, std::shared_ptr<Sandbox> sandbox,
              const CallRequest& request);
  ServiceCall(const ServiceCall&) = delete;
  ServiceCall& operator=(const ServiceCall&) = delete;
  ~ServiceCall() override { release(); }

  void wait(std::span<pollfd> others, Clock::time_point deadline) override;
  void forward(const ForwardSignal& signal) override;
  void cancel() override;
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const override { return outcome_; }
  [[nodiscard]] bool over() const override { return outcome_.has_value(); }
  std::string take_progress() override { return std::exchange(progress_, {}); }
  std::optional<CallOutcome> take_call_outcome() override { return std::move(call_); }

 private:
  void write_channel();
  // False when there is nothing more for now.
  bool read_channel();
  void take_line(std::string_view line);
  void take_answer(std::string_view text);
  void check_clocks();
  void interrupt(Intervention why);
  void on_service_end();
  void finish();
  void release();

  std::shared_ptr<Service> service_;
  std::shared_ptr<Sandbox> sandbox_;
  bool is_private_;
  bool tracks_files_;
  bool was_queued_ = false;
  std::string prefix_;
  Fd channel_;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::string unread_;
  std::string progress_;
  Observations seen_;
  std::uint64_t network_mark_ = sandbox_->network_mark();
  CallOutcome call_;
  std::optional<Result<Report>> outcome_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point timeout_at_ = kNever;
  Clock::time_point kill_at_ = kNever;
};

}  // namespace sandboxd
