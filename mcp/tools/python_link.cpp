#include "mcp/tools/python_link.h"

#include "mcp/tools/job_result.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

Result<CallRequest> PythonLink::complete(const Call& call, Operation operation) const {
  CallRequest& request = operation.request;
  if (request.workspace_id.empty()) request.workspace_id = TRY(daemon_.workspace_of(call));
  operation.arguments["operation"] = std::move(operation.name);
  request.header = dump_json(operation.arguments);
  request.excerpt = kModelExcerpt;
  if (request.wait == Millis(0)) request.wait = kLongestWait;
  if (!request.timeout && !request.keep_input_open) request.timeout = kDefaultTimeout;
  return std::move(request);
}

Result<ToolResult> PythonLink::in_kernel(const Call& call, Operation operation) const {
  return job_result(TRY(call_kernel(call, std::move(operation))));
}

Result<JobState> PythonLink::call_kernel(const Call& call, Operation operation) const {
  std::string folder = std::move(operation.folder);
  Environment variables = std::move(operation.variables);
  Request message = TRY(complete(call, std::move(operation)));
  auto& request = std::get<CallRequest>(message);
  if (request.service.empty()) request.service = python::kKernelService;
  // The kernel's source is sent only when there is no kernel.
  if (!request.restart) {
    Received<Reply> reply = TRY(daemon_.exchange(call, message));
    if (reply.as<ServiceAbsent>() == nullptr) {
      JobState job = TRY(expect<JobState>(std::move(reply.message)));
      if (!python::kernel_ended_before_call(job)) return job;
    }
  }
  request.start = python::service_start(settings_, python::Role::kernel, request.service);
  request.start->command.folder = std::move(folder);
  request.start->command.variables = std::move(variables);
  return daemon_.ask<JobState>(call, message);
}

Result<ToolResult> PythonLink::in_helper(const Call& call, Operation operation) const {
  const std::size_t largest_answer = operation.largest_answer;
  CallRequest request = TRY(complete(call, std::move(operation)));
  request.start = python::service_start(settings_, python::Role::helper);
  return job_result(TRY(daemon_.ask<JobState>(call, request)), largest_answer);
}

}  // namespace sandboxd::mcp
