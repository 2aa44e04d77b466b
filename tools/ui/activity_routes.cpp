// What waits, what runs, and what has happened.

#include "client/report_json.h"
#include "client/workspace_json.h"
#include "mcp/plans/plan_view.h"
#include "tools/attach/host_prompt.h"
#include "tools/ui/route.h"

namespace sandboxd::ui {
namespace {

// Those of one workspace, or with no `workspace_id` those that wait for approval.
Result<Json> list_plans(const Fd& daemon, const std::string& workspace_id,
                        const std::vector<Approval>& asked) {
  Json listed = Json::array();
  for (const ClientFile& stored : TRY(call<ClientFiles>(daemon, ReadClientFilesRequest{})).files) {
    if (workspace_id.empty() ? !stored.has_tag(kOpenTag) : stored.workspace_id != workspace_id)
      continue;
    auto seen = plans::PlanWithStatus::of(
        stored.id,
        call<ClientFiles>(daemon, ReadClientFilesRequest{stored.id}).value_or(ClientFiles{}));
    if (!seen) continue;
    // The server that asks may require an approval that the plan's maker did not.
    if (std::ranges::count(asked, cat(stored.id, ' ', seen->plan.edition), &Approval::subject) > 0)
      seen->plan.needs_approval = true;
    if (workspace_id.empty() && plans::status_of(*seen) != "awaiting_approval") continue;
    listed.push_back(plans::public_json(*seen, workspace_id.empty() ? 0 : 256 * kKiB));
    if (!workspace_id.empty()) listed.back()["text"] = plans::text_for_review(*seen);
  }
  return listed;
}

Json list_runs(const Status& status) {
  Json runs = Json::array();
  for (const RunInfo& run : status.runs)
    runs.push_back({{"id", run.id},
                    {"command", run.command},
                    {"wall_ms", run.wall_ms},
                    {"workspace_id", run.workspace_id},
                    {"source_path", path_as_text(run.project)}});
  return runs;
}

Result<Json> read_waiting(const PageCall& page) {
  const Fd daemon = TRY(page.connect());
  const Waiting waiting = TRY(call<Waiting>(daemon, WaitingRequest{}));
  Json json{{"hosts", Json::array()},
            {"applies", Json::array()},
            {"plans", TRY(list_plans(daemon, "", waiting.approvals))}};
  for (const HostQuestion& question : waiting.hosts)
    json["hosts"].push_back({{"id", question.id()},
                             {"host", question.host},
                             {"expires", question.expires},
                             {"source_path", path_as_text(question.origin.source)}});
  for (const Approval& approval : waiting.approvals) {
    if (approval.kind == kApplyQuestion)
      json["applies"].push_back(
          {{"workspace_id", approval.workspace_id}, {"paths", paths_as_json(approval.paths)}});
  }
  return json;
}

Result<Json> read_overview(const PageCall& page) {
  const Fd daemon = TRY(page.connect());
  const Status status = TRY(call<Status>(daemon, StatusRequest{}));
  Json workspaces = Json::array();
  for (const WorkspaceInfo& workspace : status.workspaces) {
    const auto changes =
        call<Changes>(daemon, ChangesRequest{.workspace_id = workspace.id, .only_counts = true});
    workspaces.push_back(public_json(workspace));
    if (changes)
      workspaces.back().update({{"changes", changes->count}, {"commits", changes->commits}});
  }
  return Json{{"workspaces", std::move(workspaces)}, {"runs", list_runs(status)}};
}

Result<Json> read_activity(const PageCall& page) {
  const Fd daemon = TRY(page.connect());
  const std::string id = page.text("workspace");
  Json jobs = Json::array();
  for (const JobState& job : TRY(call<JobList>(daemon, ListJobsRequest{id})).jobs)
    jobs.push_back({{"id", job.job_id},
                    {"command", job.command},
                    {"wall_ms", job.wall_ms},
                    {"workspace_id", job.workspace_id},
                    {"report", job.report ? public_json(*job.report) : Json()}});
  Json json{{"jobs", std::move(jobs)},
            {"runs", list_runs(TRY(call<Status>(daemon, StatusRequest{})))}};
  if (id.empty()) return json;
  json["plans"] =
      TRY(list_plans(daemon, id, TRY(call<Waiting>(daemon, WaitingRequest{})).approvals));
  json["snapshots"] = public_json(TRY(call<Snapshots>(daemon, SnapshotRequest{id})))["snapshots"];
  return json;
}

Result<Json> read_journal(const PageCall& page) {
  return public_json(TRY(page.ask<History>(
      HistoryRequest{.workspace_id = page.text("workspace"),
                     .type = page.text("type"),
                     .since = page.text("since").empty() ? 0 : TRY(parse_time(page.text("since"))),
                     .before_id = page.number("before")})));
}

Result<Json> change_snapshots(const PageCall& page) {
  return public_json(TRY(page.ask<Snapshots>(
      SnapshotRequest{page.text("workspace"),
                      page.flag("restore") ? SnapshotAction::restore : SnapshotAction::create,
                      page.text("name")})));
}

Result<Json> stop_command(const PageCall& page) {
  TRY(page.ask<JobState>(JobRequest{.job_id = page.text("id"), .action = JobAction::stop}));
  return Json();
}

Result<Json> decide_on_plan(const PageCall& page) {
  auto held = TRY(plans::LockedPlan::take(TRY(page.connect()), page.text("plan")));
  TRY(held.decide_and_tell(
      {page.number("edition"), page.flag("approves"), page.text("reason"), "on the review page"}));
  return Json();
}

Result<Json> answer_host(const PageCall& page) {
  TRY(page.connect());
  TRY(send_answer(page.locations, {page.text("id"), page.text("host"), page.flag("allows")},
                  page.flag("always")));
  return Json();
}

}  // namespace

void add_activity_routes(Routes& routes) {
  routes.calls.insert({{"waiting", read_waiting},
                       {"overview", read_overview},
                       {"activity", read_activity},
                       {"journal", read_journal},
                       {"snapshot", change_snapshots},
                       {"stop", stop_command},
                       {"plan", decide_on_plan},
                       {"host", answer_host}});
}

}  // namespace sandboxd::ui
