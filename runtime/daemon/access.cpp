#include "daemon/access.h"

namespace sandboxd {
namespace {

template <class Body, class... Types>
constexpr bool kIsOneOf = (std::is_same_v<Body, Types> || ...);

// A viewer's reading takes helpers, such as the analyser, which run in its own sandbox.
template <class Body>
bool only_reads(const Body& request) {
  if constexpr (std::is_same_v<Body, FileRequest>) {
    return request.operation == FileOperation::read || request.operation == FileOperation::search;
  } else if constexpr (std::is_same_v<Body, ExecRequest>) {
    return request.command.is_attached;
  } else if constexpr (std::is_same_v<Body, CallRequest>) {
    return request.source.empty() && request.summary.empty();
  } else if constexpr (std::is_same_v<Body, JobRequest>) {
    return request.action == JobAction::output;
  } else {
    return kIsOneOf<Body, StatusRequest, DefaultWorkspaceRequest, ChangesRequest, HistoryRequest>;
  }
}

}  // namespace

Result<> Access::permit(const Request& request) const {
  return std::visit(
      [&]<class Body>(const Body& body) -> Result<> {
        if (kIsOneOf<Body, SignInRequest, ProbeRequest, CancelRequest, ForwardSignal>) return {};
        if (!key && ceiling && ceiling->needs_key)
          return fail(ErrorKind::security, "this connection has not signed in");
        if (!key) return {};
        if (key->revoked)
          return fail(ErrorKind::security, cat("the key '", key->info.name, "' has been revoked"));
        if (only_reads(body)) return {};
        return check_role(key->info,
                          std::is_same_v<Body, ApplyRequest> ? Role::admin : Role::developer,
                          Body::kTypeName);
      },
      request);
}

}  // namespace sandboxd
