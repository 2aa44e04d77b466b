#include "mcp/protocol/stdio.h"

#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "base/files.h"
#include "mcp/protocol/line_reader.h"

namespace sandboxd::mcp {
namespace {

// Clients send SIGTERM two seconds after they close stdin.
constexpr Millis kShutdownGrace{1000};

// The thread that reads a call also runs it, while another thread takes over reading. So no call
// waits for a thread to wake up.
class StdioServer {
 public:
  explicit StdioServer(const ServerDescription& server) : session_(server) {}

  [[noreturn]] void run_worker() {
    while (true) {
      Session::Work work = read_until_work();
      work();
      const std::scoped_lock lock(counts_mutex_);
      --working_;
      finished_.notify_all();
    }
  }

 private:
  Session::Work read_until_work() {
    const std::scoped_lock turn(reading_mutex_);
    Session::Work work;
    for (std::string line; !work;) {
      const LineReader::Status event = reader_.next(line);
      if (event == LineReader::Status::end) finish();
      if (event == LineReader::Status::too_long) {
        write_message(response_to(
            Json(), rpc_failure(kInvalidRequest, cat("the message is over the limit of ",
                                                     format_size(kLargestMessage)))));
      } else if (!trim(line).empty()) {
        work = accept(line);
      }
    }
    const std::scoped_lock lock(counts_mutex_);
    if (++working_ == threads_) add_thread();
    return work;
  }

  Session::Work accept(std::string_view line) {
    const auto message = parse_json(line, kMostValues);
    if (message) return session_.accept(*message, channel_);
    write_message(response_to(Json(), rpc_failure(kParseError, message.error().message)));
    return {};
  }

  void add_thread() {
    try {
      std::thread([this] { run_worker(); }).detach();
      ++threads_;
    } catch (const std::system_error& error) {
      best_effort(write_all(STDERR_FILENO, cat("calls wait for each other: ", error.what(), '\n')));
    }
  }

  void write_message(const Json& message) {
    const std::string line = dump_json(message) + "\n";
    const std::scoped_lock lock(writing_mutex_);
    if (!write_all(STDOUT_FILENO, line)) _exit(0);
  }

  // Exiting closes the connections of calls that still run, and so ends their work.
  [[noreturn]] void finish() {
    std::unique_lock lock(counts_mutex_);
    finished_.wait_for(lock, kShutdownGrace, [this] { return working_ == 0; });
    _exit(0);
  }

  LineReader reader_{STDIN_FILENO, STDOUT_FILENO, kLargestMessage};
  Session session_;
  const Session::Channel channel_{.send = [this](const Json& message) { write_message(message); }};
  std::mutex reading_mutex_;
  std::mutex writing_mutex_;
  std::mutex counts_mutex_;
  std::condition_variable finished_;
  std::size_t threads_ = 1;
  std::size_t working_ = 0;
};

}  // namespace

void serve_stdio(const ServerDescription& server) { StdioServer(server).run_worker(); }

}  // namespace sandboxd::mcp
