#include "mcp/e2b/attached_run.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/chunk.h"
#include "client/job_output.h"

namespace sandboxd::e2b {
namespace {

constexpr std::chrono::seconds kTimeToTakeInput{60};
// A process that outlives the command holds its streams open. It may be a filter that is about to
// finish, or a server that never will.
constexpr Millis kTimeForLeftovers{200};
// The two pipes hold no more than this, so what comes after it is not the command's own.
constexpr std::uint64_t kMostInPipes = 2 * kMiB;

}  // namespace

Result<std::unique_ptr<AttachedRun>> AttachedRun::start(const Sandbox& sandbox, RunRequest request,
                                                        const Fd& program) {
  auto run = std::make_unique<AttachedRun>();
  run->link_ = sandbox.link;
  request.workspace_id = sandbox.id();
  request.command.announces_pid = true;
  request.command.open_files = kAmpleOpenFiles;
  std::vector<Fd> theirs;
  if (request.terminal) {
    request.command.terminal_streams = 0b111;
  } else {
    Pipe input = TRY(make_pipe());
    TRY(set_nonblocking(input.writer.get()));
    run->input_ = std::move(input.writer);
    theirs.push_back(std::move(input.reader));
    for (Fd& ours : run->pipes_) {
      Pipe output = TRY(make_pipe());
      TRY(set_nonblocking(output.reader.get()));
      ours = std::move(output.reader);
      theirs.push_back(std::move(output.writer));
    }
    run->sources_ = {run->pipes_[0].get(), run->pipes_[1].get()};
  }
  std::vector<int> descriptors;
  descriptors.reserve(theirs.size() + 1);
  for (const Fd& end : theirs) descriptors.push_back(end.get());
  if (program) descriptors.push_back(program.get());
  run->daemon_ = TRY(sandbox.link->borrow());
  TRY(send_request(run->daemon_, request, descriptors));
  TRY(run->await_start());
  return run;
}

Result<> AttachedRun::await_start() {
  while (pid_ == 0) {
    Received<Reply> reply = TRY(receive_reply(daemon_));
    if (reply.as<Notice>() != nullptr) continue;
    if (const auto* report = reply.as<Report>()) return fail(failure_of(*report));
    // The SDKs would take this kind for a missing file or process.
    if (const auto* error = reply.as<Error>();
        error != nullptr && error->kind == ErrorKind::not_found)
      return fail(ErrorKind::conflict, error->message,
                  "the sandbox has been killed, or its image removed");
    pid_ = TRY(expect<Started>(std::move(reply.message))).pid;
    if (reply.descriptors.empty()) continue;
    terminal_ = std::move(reply.descriptors[0]);
    sources_[0] = terminal_.get();
    TRY(set_nonblocking(terminal_.get()));
  }
  return {};
}

Result<> AttachedRun::step(const OnOutput& on_output, pollfd* other) {
  std::array events{readable(daemon_.get()), readable(sources_[0]), readable(sources_[1]),
                    other != nullptr ? *other : readable(-1)};
  if (report_) {
    wait_for_any(events, has_ended_ ? kNever : give_up_at_);
  } else {
    TRY(silence_.wait(events));
  }
  if (other != nullptr) *other = events[3];
  const bool had_report = report_.has_value();
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    if (events.at(index + 1).revents != 0) TRY(read_stream(index, on_output));
  }
  if (events[0].revents != 0) TRY(read_from_daemon());
  const bool is_quiet = had_report && events[1].revents == 0 && events[2].revents == 0;
  const bool gives_up =
      Clock::now() >= give_up_at_ && (is_quiet || bytes_since_report_ > kMostInPipes);
  has_ended_ = has_ended_ || (report_ && (is_drained() || gives_up));
  return {};
}

Result<> AttachedRun::read_stream(std::size_t index, const OnOutput& on_output) {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = read(sources_.at(index), chunk.data(), chunk.size());
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) sources_.at(index) = -1;
  if (count <= 0) return {};
  const std::string_view bytes(chunk.data(), static_cast<std::size_t>(count));
  if (report_) bytes_since_report_ += bytes.size();
  return on_output(terminal_ ? Stream::terminal : static_cast<Stream>(index), bytes);
}

Result<> AttachedRun::read_from_daemon() {
  Received<Reply> reply = TRY(read_message(daemon_));
  if (reply.as<Report>() == nullptr && reply.as<Error>() == nullptr) return {};
  report_ = TRY(expect<Report>(std::move(reply.message)));
  give_up_at_ = Clock::now() + kTimeForLeftovers;
  const std::scoped_lock lock(daemon_mutex_);
  link_->give_back(std::move(daemon_));
  return {};
}

Result<> AttachedRun::write_input(std::string_view bytes) {
  const std::scoped_lock lock(input_mutex_);
  const int input = terminal_ ? terminal_.get() : input_.get();
  while (!bytes.empty()) {
    const ssize_t count = write(input, bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      continue;
    }
    std::array events{writable(input)};
    if (errno == EAGAIN && !wait_for_any(events, Clock::now() + kTimeToTakeInput))
      return fail(ErrorKind::timeout, "the command does not read its input");
    if (errno != EAGAIN || (events[0].revents & POLLHUP) != 0)
      return fail(ErrorKind::conflict, "the command's input is closed",
                  "start it with stdin: true");
  }
  return {};
}

void AttachedRun::close_input() {
  const std::scoped_lock lock(input_mutex_);
  input_.reset();
}

Result<> AttachedRun::resize(std::uint16_t rows, std::uint16_t columns) const {
  if (!terminal_) return invalid("the command has no terminal");
  const winsize size{.ws_row = rows, .ws_col = columns};
  return check(ioctl(terminal_.get(), TIOCSWINSZ, &size), "resize the terminal");
}

Result<> AttachedRun::tell(const sandboxd::Request& message) {
  const std::scoped_lock lock(daemon_mutex_);
  if (!daemon_) return fail(ErrorKind::not_found, "the command has ended");
  return send<sandboxd::Request>(daemon_, message);
}

}  // namespace sandboxd::e2b
