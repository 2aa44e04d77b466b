#pragma once

#include "daemon/execution.h"
#include "daemon/output_buffer.h"

namespace sandboxd {

// Work in a workspace, whose streams the daemon holds. The connection that started it drives
// it at first; if it lasts, a thread of its own does, and any connection may then act on it.
class Job {
 public:
  using OnEnd = std::function<void(const Report&)>;

  // Gets the job's id, and a plan with the workload's ends of its streams.
  using Launch = std::function<Result<std::unique_ptr<Work>>(const std::string&, ExecutionPlan)>;
  using OnProgress = std::function<void(std::string)>;

  static Result<std::shared_ptr<Job>> start(const ExecRequest& request, std::string_view label,
                                            const Launch& launch, OnEnd on_end = {});

  // For the driving thread. Returns when the command has ended, or at the deadline; or false if
  // `interruption` became readable first.
  bool drive(int interruption, Clock::time_point deadline, const OnProgress& on_progress = {});
  // Until no process of it is left.
  void drive_to_the_end();
  [[nodiscard]] bool over() const;
  [[nodiscard]] std::optional<Error> start_failure() const;
  // Call it before another thread learns of the job.
  Result<> share();

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& workspace_id() const { return workspace_id_; }
  [[nodiscard]] bool ended() const;
  // Some process of it still runs.
  [[nodiscard]] bool active() const { return active_; }
  // Readable once the command has ended.
  [[nodiscard]] const Fd& end_event() const { return end_event_; }
  // With no request, without output.
  [[nodiscard]] JobState state(const JobRequest* reading) const;
  // The file helper's answer, which is kept whole.
  [[nodiscard]] std::string answer() const;
  Result<> feed(std::string_view input, bool close);
  void signal(int number);
  void cancel();

  // These are set before the job is shared.
  std::string owner;
  struct {
    std::weak_ptr<Sandbox> sandbox;
    std::uint16_t port = 0;
  } served;

 private:
  struct Stream {
    Fd source;
    OutputBuffer buffer;
  };

  Result<ExecutionPlan> connect_streams(const ExecRequest& request);
  bool step(int interruption, Clock::time_point deadline);
  void obey();
  void write_input();
  // False when there is nothing more for now.
  bool read_output(Stream& stream);
  void record_end();
  void wake();

  std::string id_;
  std::string workspace_id_;
  std::string command_;
  OnEnd on_end_;
  bool on_terminal_ = false;
  Clock::time_point start_ = Clock::now();
  std::unique_ptr<Work> work_;
  Fd input_;
  Fd wake_event_;
  Fd end_event_;
  std::atomic<bool> active_ = true;

  mutable std::mutex mutex_;
  std::array<Stream, 2> streams_;
  std::string pending_input_;
  bool closing_input_ = false;
  std::vector<int> pending_signals_;
  bool cancelled_ = false;
  std::optional<Report> report_;
  std::optional<CallOutcome> call_;
};

}  // namespace sandboxd
