#pragma once

#include "base/names.h"
#include "sandbox/jobs/execution.h"
#include "sandbox/jobs/output_buffer.h"

namespace sandboxd {

struct JobSpec {
  // Made with Job::new_id.
  std::string id;
  std::string workspace_id;
  std::string owner;
  // What listings call the job.
  std::string label;
  CommandSpec command;
  // If set, the daemon holds the streams. Otherwise they are the command's own pipes and terminal.
  std::optional<JobOptions> buffered;
};

// One command, or one call of a service, from its start until none of its processes is left. Every
// kind of run is a job. The connection that started it drives it at first. If it outlasts that
// request, a thread of its own does, and any connection may then act on it.
class Job {
 public:
  // Starts the work, given a spec that has the workload's ends of the streams.
  using Launch = std::function<Result<std::unique_ptr<Runnable>>(CommandSpec)>;
  // Called once, with the report, before any other thread can see that the job has ended.
  using OnEnd = std::function<void(const Report&)>;

  [[nodiscard]] static std::string new_id(bool buffered) {
    return random_handle(buffered ? "job" : "run");
  }
  static Result<std::shared_ptr<Job>> start(JobSpec spec, const Launch& launch, OnEnd on_end = {});

  // The methods of this group are for the thread that drives the job.

  // Waits until something happens, and handles it. Returns whether `interruption` is readable.
  bool step(int interruption, Clock::time_point deadline);
  // Drives the job until none of its processes is left, and then releases its sandbox.
  void drive_to_the_end();
  [[nodiscard]] bool over() const;
  // Its streams are the client's own.
  [[nodiscard]] bool is_attached() const { return is_attached_; }
  [[nodiscard]] Runnable& work() const { return *work_; }
  [[nodiscard]] std::optional<Error> start_failure() const;
  // Call this before another thread learns of the job.
  Result<> share();

  // The rest are safe from any thread, once the job is shared.

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& workspace_id() const { return workspace_id_; }
  [[nodiscard]] const std::string& owner() const { return owner_; }
  // The command has ended, though it may have left processes running.
  [[nodiscard]] bool ended() const;
  // Some process of the job still runs.
  [[nodiscard]] bool active() const { return active_; }
  // Readable once the command has ended.
  [[nodiscard]] const Fd& end_event() const { return end_event_; }
  // The result becomes readable whenever there is new output, for as long as it is held.
  Result<std::shared_ptr<const Fd>> watch_output();

  // Without the output.
  [[nodiscard]] JobState state() const;
  // With an excerpt of the output, from the request's cursors on.
  [[nodiscard]] JobState state(const JobRequest& reading) const;
  // The file helper's answer, which is kept whole.
  [[nodiscard]] std::string answer() const;

  Result<> feed(std::string_view input, bool close);
  void signal(const ForwardSignal& signal);
  void cancel();

  // The port that a job was started to serve. It is set before the job is shared.
  struct {
    std::weak_ptr<Sandbox> sandbox;
    std::uint16_t port = 0;
  } served;

 private:
  struct Stream {
    Fd source;
    OutputBuffer buffer;
  };

  Result<> make_pipes(const JobOptions& options, CommandSpec& command);
  Result<> take_over_terminal();
  // Acts on what other threads have asked for.
  void handle_requests();
  void write_input();
  // False when there is nothing more for now.
  bool read_output(Stream& stream);
  void record_end();
  void wake();

  std::string id_;
  std::string workspace_id_;
  std::string owner_;
  std::string label_;
  OnEnd on_end_;
  bool is_attached_ = false;
  bool on_terminal_ = false;
  Clock::time_point start_ = Clock::now();
  std::unique_ptr<Runnable> work_;
  Fd input_;
  Fd wake_event_;
  Fd end_event_;
  std::atomic<bool> active_ = true;

  mutable std::mutex mutex_;
  std::array<Stream, 2> streams_;
  std::vector<std::weak_ptr<const Fd>> output_watchers_;
  std::string pending_input_;
  bool closing_input_ = false;
  std::vector<ForwardSignal> pending_signals_;
  bool cancelled_ = false;
  std::optional<Report> report_;
  std::optional<CallOutcome> call_;
};

}  // namespace sandboxd
