#pragma once

#include "mcp/python/kernel.h"
#include "mcp/tools/daemon_link.h"
#include "mcp/tools/job_result.h"

namespace sandboxd::mcp {

// An operation of rootfs/kernel.
struct Operation {
  // MODULE.FUNCTION
  std::string name;
  Json arguments = Json::object();
  // The rest of the request, such as its source and its times.
  CallRequest request;
  std::size_t largest_answer = kLargestAnswer;
};

// The tools' way to a workspace's Python.
class PythonLink {
 public:
  PythonLink(DaemonLink& daemon, python::Settings settings)
      : daemon_(daemon), settings_(std::move(settings)) {}

  [[nodiscard]] DaemonLink& daemon() const { return daemon_; }
  // In the kernel, after the cells that are ahead of it. It is started if need be.
  Result<ToolResult> in_kernel(const Call& call, Operation operation) const;
  // In a process of its own, so that it neither waits for a cell nor holds one up.
  Result<ToolResult> in_helper(const Call& call, Operation operation) const;

 private:
  Result<CallRequest> complete(const Call& call, Operation operation) const;

  DaemonLink& daemon_;
  python::Settings settings_;
};

}  // namespace sandboxd::mcp
