#include "workspace/operations/host_answers.h"

#include <algorithm>

namespace sandboxd {
namespace {

void keep_answer(WorkspaceState& state, const HostRule& host, bool allows) {
  state.update([&](WorkspaceRecord& record) {
    std::erase_if(record.allowed_hosts, [&](const std::string& earlier) {
      return takes_back(host, allows, parse_host_rule(earlier).value_or(HostRule{}));
    });
    if (allows) record.allowed_hosts.push_back(host.text());
  });
  state.save();
}

Result<std::shared_ptr<Sandbox>> sandbox_of_run(const SandboxContext& context,
                                                const std::string& id) {
  for (auto& sandbox : context.open_sandboxes.all()) {
    if (!id.empty() && sandbox->events().origin().run_id == id && sandbox->alive()) return sandbox;
  }
  return fail(ErrorKind::not_found,
              cat("there is no workspace '", id.substr(0, 64), "', and no such run that asks"),
              "sandbox-ctl requests shows what waits, and sandbox-ctl list the workspaces");
}

}  // namespace

std::vector<HostQuestion> waiting_questions(const SandboxContext& context,
                                            const OriginFilter& is_visible) {
  std::vector<HostQuestion> waiting;
  for (const auto& sandbox : context.open_sandboxes.all()) {
    if (sandbox->alive() && is_visible(sandbox->events().origin()))
      std::ranges::move(sandbox->questions(), std::back_inserter(waiting));
  }
  std::ranges::sort(waiting, {}, &HostQuestion::expires);
  return waiting;
}

Result<Answered> answer_about_host(const WorkspaceContext& context, const WorkspaceTable& table,
                                   const AnswerRequest& request, const std::string& actor) {
  const HostRule host = TRY(parse_allowed_host(request.host));
  const std::shared_ptr<Workspace> workspace = table.find(request.id);
  const std::shared_ptr<Sandbox> sandbox =
      workspace ? workspace->sandbox().sandbox : TRY(sandbox_of_run(context.sandboxes, request.id));
  if (sandbox && !sandbox->spec().is_open() && request.allows)
    return fail(ErrorKind::conflict, cat(request.id, " runs with a network that cannot be opened"),
                "start its command again with --ask or --allow-host");
  // This comes first, since a lookup is waiting and an operation may hold the lock.
  const Result<> answered =
      sandbox && sandbox->spec().is_open() ? sandbox->answer(host, request.allows) : Result<>();
  if (request.allows) TRY(answered);
  if (workspace) keep_answer(workspace->lock().state, host, request.allows);
  TRY(answered);
  const EventOrigin origin = workspace ? workspace->state().origin() : sandbox->events().origin();
  JournalEntry entry{.type = "security",
                     .summary = cat(request.allows ? "allowed " : "denied ", host.text())};
  entry.source = origin.source;
  workspace ? workspace->state().journal(std::move(entry), actor)
            : context.store.journal.record(actor, std::move(entry));
  return Answered{origin.source, host.text()};
}

void repeat_answers(const WorkspaceRecord& record, Sandbox& sandbox) {
  for (const std::string& text :
       sandbox.spec().is_open() ? record.allowed_hosts : std::vector<std::string>{}) {
    const auto host = parse_allowed_host(text);
    if (const Result<> opened = host ? sandbox.answer(*host, true) : fail(host.error()); !opened)
      sandbox.add_warning(opened.error().while_doing(text + " stays closed").describe());
  }
}

}  // namespace sandboxd
