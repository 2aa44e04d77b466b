#include "daemon/key_requests.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const KeyRequest& request) {
  if (connection.access.ceiling)
    return fail(ErrorKind::security, "a narrowed connection cannot manage keys");
  Host& host = connection.daemon.host;
  const std::string& name = request.key.name;
  Keys keys;
  if (request.action == KeyAction::add) {
    keys.secret = TRY(host.keys.add(request.key));
    host.journal.record(kLocalOwner, {.type = "security",
                                      .summary = cat("added the key ", name, ", with the role ",
                                                     name_of(request.key.role))});
  } else if (request.action == KeyAction::revoke) {
    const Result<> revoked = host.keys.revoke(name);
    if (!revoked && revoked.error().kind == ErrorKind::not_found) return fail(revoked.error());
    auto visited = connection.daemon.workspaces.visible_to(connection.access);
    std::erase_if(visited, [&](const auto& workspace) { return !workspace->was_visited_by(name); });
    halt(visited, cat("the key '", name, "' was revoked"));
    host.journal.record(kLocalOwner, {.type = "security", .summary = "revoked the key " + name});
    TRY(revoked);
  }
  keys.all = TRY(host.keys.list());
  return keys;
}

Result<Reply> handle(Connection& connection, const SignInRequest& request) {
  Access& access = connection.access;
  if (!access.ceiling || !access.ceiling->needs_key || access.key)
    return fail(ErrorKind::security, "this connection cannot sign in");
  const auto key = TRY(connection.daemon.host.keys.with_secret(request.secret));
  if (request.only_check) return key->info;
  access.key = key;
  access.presence =
      connection.daemon.activity.presence_of(cat(access.ceiling->session, ' ', key->info.name));
  return key->info;
}

}  // namespace sandboxd
