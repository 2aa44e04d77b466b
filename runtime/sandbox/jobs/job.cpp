#include "sandbox/jobs/job.h"

#include <unistd.h>

#include <algorithm>

#include "base/chunk.h"
#include "base/names.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostPendingInput = 16 * kMiB;
constexpr char kEndOfInputKey = 0x04;

}  // namespace

Result<std::shared_ptr<Job>> Job::start(JobSpec spec, const Launch& launch, OnEnd on_end) {
  auto job = std::make_shared<Job>();
  job->id_ = std::move(spec.id);
  job->workspace_id_ = std::move(spec.workspace_id);
  job->owner_ = std::move(spec.owner);
  job->label_ = spec.label.substr(0, 200);
  job->on_end_ = std::move(on_end);
  job->is_attached_ = !spec.buffered;
  CommandSpec& command = spec.command;
  const std::optional<JobOptions>& buffered = spec.buffered;
  if (buffered) {
    if (command.command.is_file_helper) job->streams_[0].buffer = OutputBuffer(kLargestFrame);
    job->on_terminal_ = command.terminal.has_value();
    command.command.terminal_streams = job->on_terminal_ ? 0b111 : 0;
    command.pipes.clear();
    if (!job->on_terminal_) TRY(job->make_pipes(*buffered, command));
  }
  job->work_ = TRY(launch(std::move(command)));
  if (job->on_terminal_) TRY(job->take_over_terminal());
  if (buffered) TRY(job->feed(buffered->input, !buffered->keep_input_open));
  return job;
}

Result<> Job::make_pipes(const JobOptions& options, CommandSpec& command) {
  Pipe input = TRY(make_pipe());
  TRY(set_nonblocking(input.writer.get()));
  if (options.keep_input_open || !options.input.empty()) input_ = std::move(input.writer);
  command.pipes.push_back(std::move(input.reader));
  for (Stream& stream : std::span(streams_).first(options.merge_output ? 1 : 2)) {
    Pipe output = TRY(make_pipe());
    TRY(set_nonblocking(output.reader.get()));
    stream.source = std::move(output.reader);
    command.pipes.push_back(std::move(output.writer));
  }
  if (options.merge_output)
    command.pipes.push_back(
        TRY(own(fcntl(command.pipes.back().get(), F_DUPFD_CLOEXEC, 0), "copy a pipe")));
  return {};
}

Result<> Job::take_over_terminal() {
  input_ = work_->take_terminal();
  TRY(set_nonblocking(input_.get()));
  streams_[0].source = TRY(own(fcntl(input_.get(), F_DUPFD_CLOEXEC, 0), "copy the terminal"));
  return {};
}

bool Job::over() const {
  const std::scoped_lock lock(mutex_);
  // A process that a call started may still write to the call's streams.
  const bool is_written_to = call_ && !cancelled_ && (streams_[0].source || streams_[1].source);
  return !work_ || (work_->over() && !is_written_to);
}

void Job::drive_to_the_end() {
  while (!over()) step(-1, kNever);
  // A finished job is kept for its output, and must not keep the sandbox.
  work_.reset();
  input_.reset();
  for (Stream& stream : streams_) stream.source.reset();
  active_ = false;
}

std::optional<Error> Job::start_failure() const {
  const auto& outcome = work_->outcome();
  return outcome && !*outcome ? std::optional(outcome->error()) : std::nullopt;
}

Result<> Job::share() {
  if (end_event_) return {};
  wake_event_ = TRY(make_event());
  end_event_ = TRY(make_event());
  if (ended()) raise_event(end_event_);
  return {};
}

bool Job::step(int interruption, Clock::time_point deadline) {
  handle_requests();
  // A cancellation may have ended the work already, and then there is nothing to wait for.
  if (ended() ? over() : work_->outcome().has_value()) deadline = {};
  std::unique_lock lock(mutex_);
  std::array events{readable(streams_[0].source.get()), readable(streams_[1].source.get()),
                    writable(pending_input_.empty() ? -1 : input_.get()),
                    readable(wake_event_.get()), readable(interruption)};
  lock.unlock();
  work_->wait(events, deadline);
  for (std::size_t index = 0; index < streams_.size(); ++index) {
    if (events.at(index).revents != 0) read_output(streams_.at(index));
  }
  if (events[3].revents != 0) clear_event(wake_event_);
  if (work_->outcome() && !ended()) record_end();
  return events[4].revents != 0;
}

void Job::handle_requests() {
  std::unique_lock lock(mutex_);
  write_input();
  const std::vector<ForwardSignal> signals = std::exchange(pending_signals_, {});
  const bool cancelled = cancelled_;
  lock.unlock();
  for (const ForwardSignal& signal : signals) work_->forward(signal);
  if (cancelled) work_->cancel();
}

void Job::write_input() {
  if (input_ && !pending_input_.empty()) {
    const ssize_t count = write(input_.get(), pending_input_.data(), pending_input_.size());
    if (count > 0) pending_input_.erase(0, static_cast<std::size_t>(count));
    if (count < 0 && errno != EAGAIN) input_.reset();
  }
  if (closing_input_ && pending_input_.empty()) input_.reset();
  if (!input_) {
    pending_input_.clear();
    closing_input_ = true;
  }
}

bool Job::read_output(Stream& stream) {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = read(stream.source.get(), chunk.data(), chunk.size());
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) stream.source.reset();
    return false;
  }
  const std::scoped_lock lock(mutex_);
  stream.buffer.append({chunk.data(), static_cast<std::size_t>(count)});
  std::erase_if(output_watchers_, [](const auto& watcher) {
    const auto event = watcher.lock();
    if (event) raise_event(*event);
    return !event;
  });
  return true;
}

void Job::record_end() {
  // No pipe holds more than this, and a process left behind may write for ever.
  constexpr std::size_t kMostChunks = kMiB / kChunkSize;
  for (Stream& stream : streams_) {
    for (std::size_t chunks = 0; chunks < kMostChunks && stream.source && read_output(stream);)
      ++chunks;
  }
  const Result<Report>& outcome = *work_->outcome();
  const std::scoped_lock lock(mutex_);
  for (Stream& stream : streams_) stream.buffer.close();
  report_ = outcome ? *outcome : Report{.exit_code = 125, .reason = outcome.error().describe()};
  call_ = work_->take_call_outcome();
  if (on_end_) std::exchange(on_end_, {})(*report_);
  if (end_event_) raise_event(end_event_);
}

bool Job::ended() const {
  const std::scoped_lock lock(mutex_);
  return report_.has_value();
}

Result<std::shared_ptr<const Fd>> Job::watch_output() {
  auto event = std::make_shared<const Fd>(TRY(make_event()));
  const std::scoped_lock lock(mutex_);
  std::erase_if(output_watchers_, [](const auto& watcher) { return watcher.expired(); });
  output_watchers_.push_back(event);
  return event;
}

JobState Job::state() const {
  const std::scoped_lock lock(mutex_);
  return {.job_id = id_,
          .workspace_id = workspace_id_,
          .command = label_,
          .wall_ms = report_ ? report_->wall_ms : to_milliseconds(Clock::now() - start_),
          .report = report_};
}

JobState Job::state(const JobRequest& reading) const {
  // The output is read after the report, so a state with a report has all that came before it.
  JobState current = state();
  const std::scoped_lock lock(mutex_);
  if (current.report) current.call = call_;
  current.output = excerpt_of(streams_[0].buffer, streams_[1].buffer, reading);
  return current;
}

std::string Job::answer() const {
  const std::scoped_lock lock(mutex_);
  return streams_[0].buffer.page(0, kLargestFrame).head;
}

Result<> Job::feed(std::string_view input, bool close) {
  const std::scoped_lock lock(mutex_);
  if (closing_input_ || report_)
    return fail(ErrorKind::conflict, cat("the input of ", id_, " is closed"));
  if (pending_input_.size() + input.size() > kMostPendingInput) {
    return fail(ErrorKind::resource_limit, cat(id_, " is not reading its input"),
                "wait until it has");
  }
  pending_input_ += input;
  if (close && on_terminal_) {
    // After an unfinished line, the first press only sends that line.
    pending_input_.append(input.empty() || input.ends_with('\n') ? 1 : 2, kEndOfInputKey);
  }
  closing_input_ = close;
  wake();
  return {};
}

void Job::signal(const ForwardSignal& signal) {
  const std::scoped_lock lock(mutex_);
  pending_signals_.push_back(signal);
  wake();
}

void Job::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  wake();
}

void Job::wake() {
  if (wake_event_) raise_event(wake_event_);
}

}  // namespace sandboxd
