#include "base/names.h"
#include "daemon/requests/handlers.h"
#include "policy/hide_entry.h"
#include "policy/limit_settings.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, NarrowRequest& request) {
  Access& access = connection.access;
  if (access.ceiling) return fail(ErrorKind::security, "this connection is narrowed already");
  // This comes first, so that a failure leaves the connection with no rights and not with all.
  access.ceiling.emplace().needs_key = true;
  TRY(validate(request.caller.policy.limits));
  if (request.needs_key) TRY(connection.daemon.keys.follow(request.keys_file));
  if (!request.node_tag.empty()) set_own_node_tag(request.node_tag);
  for (std::string& root : request.roots) root = TRY(in_context(real_path(root), "--root"));
  // A relative path must stay hidden when a subfolder becomes a project of its own.
  std::vector<std::string>& hide = request.caller.policy.hide;
  for (const std::string& entry : std::vector(hide)) {
    for (const std::string& root : request.roots) {
      if (const std::string path = absolute_path(entry, root); path != entry && path_exists(path))
        hide.push_back(path);
      if (is_hide_pattern(entry) && !entry.starts_with('!') && !matches_at_any_depth(entry) &&
          !is_within(entry, root))
        hide.push_back(cat(as_literal_pattern(root), entry.starts_with('/') ? "" : "/", entry));
    }
  }
  access.session = connection.daemon.sessions.join(request.session);
  access.ceiling = std::move(request);
  return Done{};
}

Result<Reply> handle(Connection& connection, const SignInRequest& request) {
  Access& access = connection.access;
  if (!access.ceiling || !access.ceiling->needs_key || access.key)
    return fail(ErrorKind::security, "this connection cannot sign in");
  connection.daemon.keys.refresh();
  const auto workspace = connection.daemon.workspaces.table.find(request.workspace_id);
  const auto key = TRY(connection.daemon.keys.find(
      request, workspace ? workspace->state().record().get() : nullptr));
  if (request.only_check) return key->info;
  access.key = key;
  access.only_workspace = request.workspace_id;
  access.session =
      connection.daemon.sessions.join(cat(access.ceiling->session, ' ', key->info.name));
  return key->info;
}

Result<Reply> handle(Connection& connection, const KeyRequest& request) {
  TRY(connection.access.check_not_narrowed("manage keys"));
  KeyRing& ring = connection.daemon.keys;
  const std::string& name = request.key.name;
  Keys keys;
  if (request.action == KeyAction::add) {
    keys.secret = TRY(ring.add(request.key, request.is_for_e2b ? kE2bSecretPrefix : kSecretPrefix));
    connection.journal(
        {.type = "security",
         .summary = cat("added the key ", name, ", with the role ", name_of(request.key.role))});
  } else if (request.action == KeyAction::revoke) {
    TRY(ring.revoke(name));
  }
  keys.all = TRY(ring.list());
  return keys;
}

}  // namespace sandboxd
