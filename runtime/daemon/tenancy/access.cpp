#include "daemon/tenancy/access.h"

namespace sandboxd {

namespace {

template <class Body, class... Types>
constexpr bool kIsOneOf = (std::is_same_v<Body, Types> || ...);

// What a viewer may ask for. Some reading needs a helper, such as the analyser, which runs in the
// viewer's own sandbox.
template <class Body>
bool only_reads(const Body& request) {
  if constexpr (std::is_same_v<Body, FileRequest>) {
    return request.operation == FileOperation::read || request.operation == FileOperation::search;
  } else if constexpr (std::is_same_v<Body, RunRequest>) {
    return request.command.sends_program;
  } else if constexpr (std::is_same_v<Body, CallRequest>) {
    return request.source.empty() && request.summary.empty();
  } else if constexpr (std::is_same_v<Body, JobRequest>) {
    return request.action == JobAction::output || request.action == JobAction::follow;
  } else if constexpr (std::is_same_v<Body, DescribeRequest>) {
    return !request.options && !request.starts;
  } else {
    return kIsOneOf<Body, StatusRequest, DefaultWorkspaceRequest, ChangesRequest, HistoryRequest,
                    SubscribeRequest>;
  }
}

}  // namespace

Result<> Access::permit(const Request& request) const {
  return std::visit(
      [&]<class Body>(const Body& body) -> Result<> {
        if (kIsOneOf<Body, SignInRequest, ProbeRequest, LoadRequest, CancelRequest, ForwardSignal>)
          return {};
        if (!key && ceiling && ceiling->needs_key)
          return fail(ErrorKind::security, "this connection has not signed in");
        TRY(check_not_revoked());
        if (!only_workspace.empty() && !kIsOneOf<Body, RunRequest, CallRequest, JobRequest,
                                                 ListJobsRequest, ConnectRequest, DescribeRequest>)
          return fail(ErrorKind::security, "a workspace's token only runs commands there");
        if (!key || only_reads(body)) return {};
        return check_role(
            key->info, kIsOneOf<Body, ApplyRequest, AnswerRequest> ? Role::admin : Role::developer,
            Body::kTypeName);
      },
      request);
}

Result<> Access::check_not_revoked() const {
  if (!key || !key->revoked) return {};
  return fail(ErrorKind::security, cat("the key '", key->info.name, "' has been revoked"));
}

Result<> Access::check_not_narrowed(std::string_view action) const {
  if (!ceiling) return {};
  return fail(ErrorKind::security, cat("a narrowed connection cannot ", action));
}

bool Access::may_read_source(const std::string& real_path) const {
  return !ceiling || std::ranges::any_of(ceiling->roots, [&](const std::string& root) {
    return is_within(real_path, root);
  });
}

bool Access::may_use(const WorkspaceRecord& record) const {
  // A damaged record has no owner or source to check.
  if (record.is_damaged()) return !ceiling;
  if (!only_workspace.empty() && record.id != only_workspace) return false;
  return (sees_all() || record.owner == owner()) &&
         (record.source.empty() || may_read_source(record.source));
}

bool Access::may_see_activity(const std::string& workspace_id, const std::string& source) const {
  // A narrowed client never sees what the user ran outside any workspace.
  return !ceiling || (!workspace_id.empty() && (source.empty() || may_read_source(source)));
}

}  // namespace sandboxd
