#include "daemon/requests/handlers.h"
#include "workspace/operations/options.h"

namespace sandboxd {

namespace {

// Gives a real path, or "" for a workspace that starts with no files.
Result<std::string> resolve_source(const Connection& connection, const std::string& source,
                                   const Policy& policy) {
  const Access& access = connection.access;
  const std::vector<std::string> roots =
      access.ceiling ? access.ceiling->roots : std::vector<std::string>{};
  if (source.empty() && roots.empty()) return "";
  const std::string& home =
      access.ceiling ? access.ceiling->caller.home : connection.daemon.machine.locations.home;
  const std::string named =
      absolute_path(expand_home(source, home), roots.empty() ? "/" : roots.front());
  const auto real = real_path(named);

  // This check comes first, so that no answer tells what exists outside the roots.
  std::string existing = named;
  while (!path_exists(existing)) existing = parent_of(existing);
  if (!access.may_read_source(real_path(existing).value_or("/")) ||
      (real && !access.may_read_source(*real))) {
    return fail(ErrorKind::security,
                cat(named, " is outside the server's roots (", join(roots, ", "), ')'),
                "the user can add one with sandbox-mcp --root");
  }
  if (!real)
    return fail(real.error().while_doing("the source").with_remedy("give a folder that exists"));
  TRY(connection.daemon.workspaces.factory.check_source(*real, home, policy));
  return *real;
}

// A key's workspaces get its prefix: see KeyInfo::prefix.
Result<std::string> id_for(const Connection& connection, const std::string& name) {
  const Access& access = connection.access;
  if (name.empty()) return random_handle("ws");
  if (!access.key) return name;
  if (is_random_id(name, "ws"))
    return invalid("names of that shape are kept for random ids", "choose another");
  const std::string prefix = access.key->info.prefix();
  std::string id = name.starts_with(prefix) ? name : prefix + name;
  const std::string first = id.substr(0, id.find('.'));
  if (first == id || first == access.owner() || !connection.daemon.keys.limits_of(first)) return id;
  return invalid(cat("names that start with '", first, ".' are that key's"), "choose another");
}

}  // namespace

Result<Reply> handle(Connection& connection, CreateWorkspaceRequest& request) {
  Daemon& daemon = connection.daemon;
  connection.apply_ceiling(request.policy);
  const Policy& policy = request.policy;
  if (!request.fork_of.empty() && (!request.source.empty() || request.live))
    return invalid("a fork has the source and the kind of its original", "leave those two out");
  if (request.is_for_project) {
    TRY(connection.access.check_not_narrowed("make a project"));
    const std::string source = TRY(resolve_source(connection, request.source, policy));
    return TRY(daemon.workspaces.factory.for_project(source, daemon.machine.locations.home, policy))
        ->info();
  }
  if (!request.workspace_id.empty()) TRY(check_name(request.workspace_id));

  const auto original =
      request.fork_of.empty() ? nullptr : TRY(connection.find_workspace(request.fork_of));
  WorkspaceRecord record =
      original ? *original->state().record()
               : WorkspaceFactory::new_record(
                     request.options ? "" : TRY(resolve_source(connection, request.source, policy)),
                     daemon.machine.locations.home, policy);
  TRY(set_first_options(record, request, connection.access.ceiling));
  record.id = TRY(id_for(connection, request.workspace_id));
  record.owner = connection.access.owner();
  record.default_for.reset();
  record.is_for_project = false;
  record.last_applied = 0;
  record.created = unix_milliseconds();
  record.lifetime = policy.limits.lifetime;

  if (original) TRY(daemon.admission.check_room(record.owner));
  const Quotas::Reservation place = TRY(daemon.quotas.reserve_workspace(
      record.owner, connection.access.remedies().too_many_workspaces));
  WorkspaceFactory& factory = daemon.workspaces.factory;
  WorkspaceFactory::Created created;
  std::string summary = "created";
  if (original) {
    created = TRY(factory.create_fork(record, *original, connection.observer()));
    summary += " as a fork of " + original->id();
  } else if (request.live || record.source.empty()) {
    created = TRY(factory.create_live(record));
  } else {
    created = TRY(factory.create_clone(record, policy, TRY(daemon.quotas.disk_left(record.owner)),
                                       connection.observer()));
    summary += " as a clone";
  }
  created.workspace->state().journal({.type = "lifecycle", .summary = summary});
  WorkspaceInfo info = created.workspace->info();
  std::ranges::move(created.warnings, std::back_inserter(info.warnings));
  return info;
}

Result<Reply> handle(Connection& connection, const DefaultWorkspaceRequest& request) {
  if (!connection.access.ceiling)
    return invalid("only a narrowed connection has a default workspace");
  return TRY(connection.daemon.defaults.find_or_create(request, connection.access))->info();
}

}  // namespace sandboxd
