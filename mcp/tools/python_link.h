#pragma once

#include "mcp/python/kernel.h"
#include "mcp/tools/daemon_link.h"
#include "mcp/tools/job_result.h"

namespace sandboxd::mcp {

// An operation of the Python kernel (rootfs/kernel).
struct Operation {
  // MODULE.FUNCTION
  std::string name;
  Json arguments = Json::object();
  // The rest of the request, such as its source code and timeouts.
  CallRequest request;
  std::size_t largest_answer = kLargestAnswer;
  // For a kernel that has to be started first.
  std::string folder;
  Environment variables;
};

// Runs the tools' Python operations in a workspace.
class PythonLink {
 public:
  PythonLink(DaemonLink& daemon, python::Settings settings)
      : daemon_(daemon), settings_(std::move(settings)) {}

  [[nodiscard]] DaemonLink& daemon() const { return daemon_; }
  // Runs in the kernel, after any queued cells. Starts the kernel if it is not running.
  Result<ToolResult> in_kernel(const Call& call, Operation operation) const;
  // The same, with the job as the daemon gives it. The request may name another kernel's service.
  Result<JobState> call_kernel(const Call& call, Operation operation) const;
  // Runs in a separate process, so that it neither waits for a cell nor delays one.
  Result<ToolResult> in_helper(const Call& call, Operation operation) const;

 private:
  Result<CallRequest> complete(const Call& call, Operation operation) const;

  DaemonLink& daemon_;
  python::Settings settings_;
};

}  // namespace sandboxd::mcp
