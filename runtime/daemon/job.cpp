#include "daemon/job.h"

#include <unistd.h>

#include <algorithm>

#include "base/chunk.h"
#include "base/names.h"

namespace sandboxd {
namespace {

// For both streams together. It keeps a result inside what MCP clients accept.
constexpr std::size_t kExcerptBudget = 24 * kKiB;
constexpr std::size_t kMostPendingInput = 16 * kMiB;
constexpr char kEndOfInputKey = 0x04;

// Binary output grows up to six times when it is escaped.
constexpr std::size_t kLargestAsJson = 30 * kKiB;

std::size_t size_as_json(const OutputExcerpt& excerpt) {
  std::size_t size = 0;
  for (const char letter : to_valid_utf8(excerpt.head + excerpt.tail)) {
    if (std::string_view("\n\r\t\"\\").contains(letter)) {
      size += 2;
    } else {
      size += static_cast<unsigned char>(letter) < 0x20 ? 6 : 1;
    }
  }
  return size;
}

}  // namespace

Result<std::shared_ptr<Job>> Job::start(const ExecRequest& request, std::string_view label,
                                        const Launch& launch, OnEnd on_end) {
  auto job = std::make_shared<Job>();
  job->on_end_ = std::move(on_end);
  if (request.command.is_file_helper) job->streams_[0].buffer = OutputBuffer(kLargestFrame);
  job->id_ = random_id("job");
  job->workspace_id_ = request.workspace_id;
  job->command_ = label.substr(0, 200);
  job->work_ = TRY(launch(job->id_, TRY(job->connect_streams(request))));
  if (request.terminal) {
    job->input_ = job->work_->take_terminal();
    TRY(set_nonblocking(job->input_.get()));
    job->streams_[0].source =
        TRY(own(fcntl(job->input_.get(), F_DUPFD_CLOEXEC, 0), "copy the terminal"));
  }
  TRY(job->feed(request.input, !request.keep_input_open));
  return job;
}

Result<ExecutionPlan> Job::connect_streams(const ExecRequest& request) {
  ExecutionPlan plan{.command = request.command,
                     .timeout = request.timeout,
                     .timeout_option = "timeout",
                     .keeps_leftovers = true};
  on_terminal_ = request.terminal;
  plan.command.terminal_streams = on_terminal_ ? 0b111 : 0;
  if (on_terminal_) {
    plan.terminal = Terminal{.rows = 40, .columns = 120};
    return plan;
  }
  Pipe input = TRY(make_pipe());
  TRY(set_nonblocking(input.writer.get()));
  if (request.keep_input_open || !request.input.empty()) input_ = std::move(input.writer);
  plan.pipes.push_back(std::move(input.reader));
  for (Stream& stream : std::span(streams_).first(request.merge_output ? 1 : 2)) {
    Pipe output = TRY(make_pipe());
    TRY(set_nonblocking(output.reader.get()));
    stream.source = std::move(output.reader);
    plan.pipes.push_back(std::move(output.writer));
  }
  if (request.merge_output) {
    plan.pipes.push_back(
        TRY(own(fcntl(plan.pipes.back().get(), F_DUPFD_CLOEXEC, 0), "copy a pipe")));
  }
  return plan;
}

bool Job::drive(int interruption, Clock::time_point deadline, const OnProgress& on_progress) {
  while (!work_->outcome() && Clock::now() < deadline) {
    if (!step(interruption, deadline)) return false;
    if (std::string text = work_->take_progress(); on_progress && !text.empty())
      on_progress(std::move(text));
  }
  return true;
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
  wake_event_ = TRY(make_event());
  end_event_ = TRY(make_event());
  if (ended()) raise_event(end_event_);
  return {};
}

bool Job::step(int interruption, Clock::time_point deadline) {
  obey();
  // Cancelling may have ended it.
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
  return events[4].revents == 0;
}

void Job::obey() {
  std::unique_lock lock(mutex_);
  write_input();
  const std::vector<int> signals = std::exchange(pending_signals_, {});
  const bool cancelled = cancelled_;
  lock.unlock();
  for (const int number : signals) work_->forward({.number = number, .to_group = true});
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

JobState Job::state(const JobRequest* reading) const {
  const std::scoped_lock lock(mutex_);
  JobState state{.job_id = id_,
                 .workspace_id = workspace_id_,
                 .command = command_,
                 .wall_ms = report_ ? report_->wall_ms : to_milliseconds(Clock::now() - start_),
                 .report = report_};
  if (reading == nullptr) return state;
  state.call = call_;
  const auto excerpt =
      reading->action == JobAction::output ? &OutputBuffer::page : &OutputBuffer::ends;
  const OutputBuffer& output = streams_[0].buffer;
  const OutputBuffer& errors = streams_[1].buffer;
  for (std::size_t budget = kExcerptBudget;; budget /= 2) {
    // Each stream gets half, and whatever the other does not need.
    const auto left_by = [&](const OutputBuffer& other, std::uint64_t cursor) {
      return budget -
             std::min<std::uint64_t>(other.total() - std::min(other.total(), cursor), budget / 2);
    };
    state.standard_output =
        (output.*excerpt)(reading->stdout_cursor, left_by(errors, reading->stderr_cursor));
    state.standard_error =
        (errors.*excerpt)(reading->stderr_cursor, left_by(output, reading->stdout_cursor));
    if (size_as_json(state.standard_output) + size_as_json(state.standard_error) <= kLargestAsJson)
      break;
  }
  return state;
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

void Job::signal(int number) {
  const std::scoped_lock lock(mutex_);
  pending_signals_.push_back(number);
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
