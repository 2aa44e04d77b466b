#include "sandbox/jobs/service_call.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "base/chunk.h"
#include "ipc/record_codec.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLongestLine = 9 * kMiB;
constexpr std::size_t kLongestSecondAnswer = 64 * kKiB;
constexpr std::size_t kLongestProgress = 500;
// A service that has closed the channel is most likely dying, and its own report says why.
constexpr Millis kTimeToDie{1000};
constexpr std::chrono::seconds kTimeForChangedFiles{60};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

}  // namespace

Result<std::unique_ptr<Runnable>> ServiceCall::start(std::shared_ptr<Service> service,
                                                     SandboxLease sandbox,
                                                     const CallRequest& request,
                                                     const std::string& token,
                                                     const CommandSpec& command) {
  // The workload must own a pipe in order to open it as /dev/stdout.
  for (const Fd& pipe : command.pipes)
    TRY(sandbox->context().machine.identity.chown_to_workload(pipe.get()));
  auto call =
      std::make_unique<ServiceCall>(std::move(service), std::move(sandbox), request, command);
  call->prefix_ = token + ' ';
  std::pair<Fd, Fd> channel = TRY(make_socket_pair());
  call->channel_ = std::move(channel.first);
  call->write_channel();
  std::vector<int> descriptors{channel.second.get()};
  for (const Fd& pipe : command.pipes) descriptors.push_back(pipe.get());
  TRY(call->service_->queue_call(token, descriptors));
  return call;
}

ServiceCall::ServiceCall(std::shared_ptr<Service> service, SandboxLease sandbox,
                         const CallRequest& request, const CommandSpec& command)
    : service_(std::move(service)),
      sandbox_(std::move(sandbox)),
      is_private_(request.service.empty()),
      tracks_files_(request.tracks_files),
      unsent_(cat(request.header.size(), ' ', request.source.size(), '\n', request.header,
                  request.source)),
      seen_{.limits = service_->limits(),
            .timeout_option = command.timeout_option,
            .has_cgroup = sandbox_->has_cgroup()} {
  seen_.limits.timeout = command.timeout;
  // Earlier denials and changes are not this call's. If it has to queue, the call ahead clears
  // them.
  was_queued_ = service_->calls_in_flight++ > 0;
  if (was_queued_) return;
  best_effort(service_->take_denials());
  if (tracks_files_) service_->changes().scan();
}

void ServiceCall::wait(std::span<pollfd> others, Clock::time_point deadline) {
  if (over()) {
    wait_for_any(others, deadline);
    return;
  }
  std::vector<pollfd> events(others.begin(), others.end());
  events.push_back(
      {channel_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
  events.push_back(readable(service_->job()->end_event().get()));
  wait_for_any(events, std::min({deadline, timeout_at_, kill_at_}));
  std::ranges::copy(std::span(events).first(others.size()), others.begin());

  const short on_channel = events[others.size()].revents;
  if ((on_channel & POLLOUT) != 0) write_channel();
  if ((on_channel & ~POLLOUT) != 0 && read_channel()) {
    if (!over()) check_clocks();
  } else if (events.back().revents != 0) {
    on_service_end();
  } else {
    check_clocks();
  }
}

void ServiceCall::write_channel() {
  const ssize_t count =
      ::send(channel_.get(), &unsent_[sent_], unsent_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && errno == EAGAIN) return;
  sent_ = count < 0 ? unsent_.size() : sent_ + static_cast<std::size_t>(count);
  if (sent_ < unsent_.size()) return;
  unsent_.clear();
  sent_ = 0;
  if (!call_.answers.empty()) shutdown(channel_.get(), SHUT_WR);
}

bool ServiceCall::read_channel() {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = recv(channel_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) {
    channel_.reset();
    kill_at_ = std::min(kill_at_, Clock::now() + kTimeToDie);
    return false;
  }
  std::size_t searched = unread_.size();
  unread_.append(chunk.data(), static_cast<std::size_t>(count));
  std::size_t begin = 0;
  for (std::size_t end = 0; !over() && (end = unread_.find('\n', searched)) != std::string::npos;
       searched = begin = end + 1) {
    // A cell can write here too. What lacks the token is such junk.
    if (std::string_view line = std::string_view(unread_).substr(begin, end - begin);
        take_prefix(line, prefix_))
      take_line(line);
  }
  unread_.erase(0, unread_.size() - begin > kLongestLine ? unread_.size() : begin);
  return true;
}

void ServiceCall::take_line(std::string_view line) {
  if (line == "started" && !std::exchange(call_.started, true)) {
    start_ = Clock::now();
    if (was_queued_) network_mark_ = sandbox_->network_mark();
    if (seen_.limits.timeout) timeout_at_ = start_ + *seen_.limits.timeout;
  } else if (take_prefix(line, "progress ")) {
    progress_.assign(line.empty() ? 0 : 1, std::string(line.substr(0, kLongestProgress)));
  } else if (take_prefix(line, "answer ") && line.size() > 2) {
    take_answer(line);
  }
}

void ServiceCall::take_answer(std::string_view text) {
  if (!call_.answers.empty()) {
    call_.answers.emplace_back(text.substr(2, kLongestSecondAnswer));
    finish();
    return;
  }
  call_.answers.emplace_back(text.substr(2));
  seen_.wall = Clock::now() - start_;
  seen_.exit = CommandExited{.wait_status = W_EXITCODE(text[0] == '0' ? 0 : 1, 0),
                             .denials = service_->take_denials()};
  const bool another_waits = service_->calls_in_flight > 1;
  const ChangedFiles changes =
      tracks_files_ || another_waits ? service_->changes().scan() : ChangedFiles{};
  if (!tracks_files_ || changes == ChangedFiles{}) {
    finish();
    return;
  }
  timeout_at_ = kNever;
  kill_at_ = Clock::now() + kTimeForChangedFiles;
  unsent_ = encode_record(changes);
  sent_ = 0;
  write_channel();
}

void ServiceCall::check_clocks() {
  const Clock::time_point now = Clock::now();
  if (now >= timeout_at_) interrupt(StopCause::timeout);
  if (now >= kill_at_) {
    kill_at_ = kNever;
    service_->job()->cancel();
  }
}

void ServiceCall::forward(const ForwardSignal& signal) {
  if (call_.started && !over()) service_->job()->signal({signal.number, true});
}

void ServiceCall::cancel() {
  if (over() || seen_.stop_cause != StopCause::none) return;
  if (call_.started) {
    interrupt(StopCause::cancelled);
    return;
  }
  // From here on the service cannot say that it has started, and so does not start.
  seen_.stop_cause = StopCause::cancelled;
  shutdown(channel_.get(), SHUT_RD);
  while (!over() && read_channel()) {
  }
  forward({.number = SIGINT});
  if (!over()) finish();
}

void ServiceCall::interrupt(StopCause why) {
  timeout_at_ = kNever;
  if (!call_.answers.empty()) return;
  seen_.stop_cause = why;
  kill_at_ = std::min(kill_at_, Clock::now() + seen_.limits.grace);
  forward({.number = SIGINT});
}

void ServiceCall::on_service_end() {
  const JobState ended = service_->job()->state({.action = JobAction::wait});
  Report report = ended.report.value_or(Report{});
  seen_.wall = Clock::now() - start_;
  report.wall_ms = to_milliseconds(seen_.wall);
  if (seen_.stop_cause != StopCause::none) {
    const Report ours = explain(seen_);
    report.verdict = ours.verdict;
    report.reason = ours.reason;
  } else if (!call_.started && report.reason.empty()) {
    report.reason = trim(ended.output.standard_error.head.substr(0, 2 * kKiB));
  }
  call_.service_ended = true;
  outcome_ = std::move(report);
  release();
}

void ServiceCall::finish() {
  if (call_.started) seen_.network = sandbox_->network_events_since(network_mark_);
  if (!seen_.exit) seen_.wall = Clock::now() - start_;
  Report report = explain(seen_);
  std::ranges::move(sandbox_->take_warnings(), std::back_inserter(report.warnings));
  sandbox_->spec().write_guard.add_findings(report);
  outcome_ = std::move(report);
  release();
}

void ServiceCall::release() {
  if (!service_) return;
  --service_->calls_in_flight;
  if (is_private_) service_->job()->cancel();
  channel_.reset();
  service_.reset();
  sandbox_ = {};
}

}  // namespace sandboxd
