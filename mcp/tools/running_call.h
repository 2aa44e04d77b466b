#pragma once

#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

// A tool's handler, on a thread of its own. In MCP since 2026-07-28 a question ends the call, and
// the client repeats it with the answer. The command must go on meanwhile, and must not run twice.
class RunningCall {
 public:
  using Handler = std::function<Result<ToolResult>(Call&)>;

  // It takes two events.
  RunningCall(Handler handler, const Call& call, Fd cancellation, Fd finished);
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() { cancel(); }

  [[nodiscard]] const Json& arguments() const { return arguments_; }
  void cancel() const { raise_event(cancellation_); }
  // The call that hears of its progress, or null.
  void report_to(const Call* call);
  // Readable once the handler has ended.
  [[nodiscard]] int finished() const { return finished_.get(); }
  Result<ToolResult> take_result();

 private:
  const Json arguments_;
  Fd cancellation_;
  Fd finished_;
  std::mutex mutex_;
  const Call* listener_ = nullptr;
  Result<ToolResult> result_;
  std::jthread thread_;
};

}  // namespace sandboxd::mcp
