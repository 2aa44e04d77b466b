#include "mcp/tools/running_call.h"

namespace sandboxd::mcp {

RunningCall::RunningCall(Handler handler, const Call& call, Fd cancellation, Fd finished)
    : arguments_(call.arguments),
      cancellation_(std::move(cancellation)),
      finished_(std::move(finished)) {
  Call own{.arguments = call.arguments,
           .client_name = call.client_name,
           .cancellation = cancellation_.get()};
  own.ask_person = [](const Question& /*question*/) { return Consent::cannot_ask; };
  own.report_progress = [this](const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (listener_ != nullptr) listener_->report_progress(text);
  };
  thread_ = std::jthread([this, handler = std::move(handler), own = std::move(own)]() mutable {
    result_ = handler(own);
    raise_event(finished_);
  });
}

void RunningCall::report_to(const Call* call) {
  const std::scoped_lock lock(mutex_);
  listener_ = call;
}

Result<ToolResult> RunningCall::take_result() {
  thread_.join();
  return std::move(result_);
}

}  // namespace sandboxd::mcp
