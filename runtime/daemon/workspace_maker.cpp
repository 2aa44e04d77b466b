#include "daemon/workspace_maker.h"

#include <cstdio>

#include "base/file_time.h"
#include "base/path.h"
#include "workspace/repository.h"

namespace sandboxd {
namespace {

Result<std::string> resolve_source(Host& host, const CreateWorkspaceRequest& request,
                                   const Access& access) {
  const std::vector<std::string> roots =
      access.ceiling ? access.ceiling->roots : std::vector<std::string>{};
  if (request.source.empty() && roots.empty()) return "";
  const std::string& home = access.ceiling ? access.ceiling->caller.home : host.locations.home;
  const std::string named =
      absolute_path(expand_home(request.source, home), roots.empty() ? "/" : roots.front());
  const auto real = real_path(named);
  // Before anything else, so that no answer tells what exists outside the roots.
  std::string existing = named;
  while (!path_exists(existing)) existing = parent_of(existing);
  if (!access.may_read_source(real_path(existing).value_or("/"))) {
    return fail(ErrorKind::security,
                cat(named, " is outside the server's roots (", join(roots, ", "), ')'),
                "the user can add one with sandbox-mcp --root");
  }
  if (!real)
    return fail(real.error().while_doing("the source").with_remedy("give a folder that exists"));
  if (const auto folder = Folder::open(*real); !folder)
    return invalid("the source: " + folder.error().message, "give a folder");
  if (!can_be_project(*real, home))
    return invalid(*real + " cannot be a project",
                   "give a folder that is neither / nor the home folder");
  if (std::ranges::count(hidden_paths(host, *real, request.policy), "") > 0) {
    return fail(ErrorKind::security,
                *real + " is hidden by the policy, or holds the daemon's own files");
  }
  return *real;
}

Result<std::string> id_for(const Host& host, const std::string& name, const Access& access) {
  if (!access.key || name.empty()) return name;
  if (is_random_id(name, "ws"))
    return invalid("names of that shape are kept for random ids", "choose another");
  const std::string prefix = access.key->info.prefix();
  std::string id = name.starts_with(prefix) ? name : prefix + name;
  const std::string first = id.substr(0, id.find('.'));
  if (first == id || first == access.owner() || !host.keys.limits_of(first)) return id;
  return invalid(cat("names that start with '", first, ".' are that key's"), "choose another");
}

Result<> freeze(Host& host, WorkspaceTable& table, WorkspaceRecord& record, const Policy& policy,
                const Observer& observer, std::vector<std::string>& warnings) {
  std::uint64_t room = TRY(table.room_left(record.owner, false));
  const auto copy =
      [&](const std::string& source,
          const std::vector<std::string>& hidden) -> Result<std::vector<std::string>> {
    Clones::Frozen frozen = TRY(table.clones().freeze(source, hidden, room, observer));
    room -= frozen.new_bytes;
    std::ranges::move(frozen.warnings, std::back_inserter(warnings));
    return frozen.bases;
  };
  record.bases = TRY(copy(record.source, hidden_paths(host, record.source, policy)));
  if (record.repository) record.git_bases = TRY(copy(record.repository->git_folder, {}));
  return {};
}

}  // namespace

Result<WorkspaceInfo> create_workspace(Host& host, WorkspaceTable& table,
                                       const CreateWorkspaceRequest& request, const Access& access,
                                       const Observer& observer) {
  if (!request.fork_of.empty() && (!request.source.empty() || request.live)) {
    return invalid("a fork has the source and the kind of its original", "leave those two out");
  }
  if (!request.workspace_id.empty()) TRY(check_name(request.workspace_id));
  const auto original =
      request.fork_of.empty() ? nullptr : TRY(table.find(request.fork_of, access));
  WorkspaceRecord record =
      original ? original->record()
               : WorkspaceRecord{.source = TRY(resolve_source(host, request, access))};
  if (!original && !record.source.empty())
    record.repository = find_outer_repository(record.source, host.locations.home);
  if (!original) record.protect_on_apply = request.policy.protect_on_apply;
  if (!original) record.source_time = next_file_time();
  record.id = TRY(id_for(host, request.workspace_id, access));
  record.owner = access.owner();
  record.default_for.reset();
  record.created = unix_milliseconds();
  record.lifetime = request.policy.limits.lifetime;
  const bool clones = !original && !request.live && !record.source.empty();
  if (original) TRY(table.check_room(record.owner));

  std::vector<std::string> warnings;
  const auto add = [&] {
    const auto holding = table.clones().keep_all();
    return table.add(
        record, [&](WorkspaceRecord& draft, const WorkspaceFolder& folder) -> Result<> {
          if (original) return original->copy_to(folder, observer);
          return clones ? freeze(host, table, draft, request.policy, observer, warnings)
                        : Result<>();
        });
  };
  auto added = add();
  // Copies that were kept to speed up a clone must not stand in its way.
  if (!added && clones && added.error().kind == ErrorKind::resource_limit &&
      table.remove_unused_bases(Millis(0)) > 0)
    added = add();
  const auto workspace = TRY(added);
  const std::string kind = clones ? "created as a clone" : "created";
  workspace->journal(
      {.type = "lifecycle", .summary = original ? "created as a fork of " + original->id() : kind});
  WorkspaceInfo info = workspace->info();
  std::ranges::move(warnings, std::back_inserter(info.warnings));
  return info;
}

}  // namespace sandboxd
