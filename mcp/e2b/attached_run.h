#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "client/client.h"
#include "mcp/e2b/sandboxes.h"

namespace sandboxd::e2b {

enum class Stream : std::uint8_t { output, errors, terminal };

// A command whose streams this process holds. No output is ever dropped, because a command that is
// not read has to wait. Destroying it ends the command.
class AttachedRun {
 public:
  using OnOutput = std::function<Result<>(Stream, std::string_view)>;

  // Returns once the command's process runs. `program` is for a command that `sends_program`.
  static Result<std::unique_ptr<AttachedRun>> start(const Sandbox& sandbox, RunRequest request,
                                                    const Fd& program = {});

  // These three are for the one thread that drives the run.
  // Waits until something happens, here or on `other`, and handles it.
  Result<> step(const OnOutput& on_output, pollfd* other = nullptr);
  // Set once the command has ended, and its output has been passed on.
  [[nodiscard]] const Report* report() const { return has_ended_ ? &*report_ : nullptr; }
  // False while a process that the command left could still write.
  [[nodiscard]] bool is_drained() const { return sources_[0] < 0 && sources_[1] < 0; }

  // The rest are safe from any thread.
  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] bool has_terminal() const { return static_cast<bool>(terminal_); }
  Result<> write_input(std::string_view bytes);
  void close_input();
  Result<> resize(std::uint16_t rows, std::uint16_t columns) const;
  // Sends a ForwardSignal or a CancelRequest.
  Result<> tell(const sandboxd::Request& message);

 private:
  Result<> await_start();
  Result<> read_from_daemon();
  Result<> read_stream(std::size_t index, const OnOutput& on_output);

  Link link_;
  int pid_ = 0;
  Fd terminal_;
  std::array<Fd, 2> pipes_;
  // The terminal or the pipes, for as long as each may have more.
  std::array<int, 2> sources_{-1, -1};
  HeartbeatMonitor silence_;
  std::optional<Report> report_;
  Clock::time_point give_up_at_ = kNever;
  std::uint64_t bytes_since_report_ = 0;
  bool has_ended_ = false;

  std::mutex input_mutex_;
  Fd input_;
  // It is given back to the link when the report has come.
  std::mutex daemon_mutex_;
  Fd daemon_;
};

}  // namespace sandboxd::e2b
