#include "mcp/plans/plan_format.h"

#include <nlohmann/json.hpp>

#include "store/format.h"

namespace sandboxd {

// Fields finds these by argument-dependent lookup, which does not look into an unnamed namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static void list_fields(Fields& field, Edit& edit) {
  field("path", edit.path);
  field("old_text", edit.old_text);
  field("new_text", edit.new_text);
}

static void list_fields(Fields& field, Error& error) {
  using enum ErrorKind;
  field.choice("kind", error.kind,
               {{invalid_argument, "invalid_argument"},
                {not_found, "not_found"},
                {conflict, "conflict"},
                {security, "security"},
                {resource_limit, "resource_limit"},
                {file_system, "file_system"},
                {sandbox_setup, "sandbox_setup"},
                {execution, "execution"},
                {timeout, "timeout"},
                {disconnected, "disconnected"}});
  field("message", error.message);
  field("remedy", error.remedy);
  field("error_number", error.error_number);
}

namespace plans {

static void list_fields(Fields& field, TaskSpec& spec) {
  field("id", spec.id);
  field.sparse("description", spec.description);
  field.sparse("edits", spec.edits);
  field.sparse("command", spec.command);
  field.sparse("check", spec.check);
  field.sparse("dependencies", spec.dependencies);
  field.sparse("retries", spec.retries);
  field("timeout", spec.timeout);
}

static void list_fields(Fields& field, Outcome& outcome) {
  field("attempts", outcome.attempts);
  field("error", outcome.error);
  field("return_code", outcome.return_code);
  field("verdict", outcome.verdict);
  field("standard_output", outcome.standard_output);
  field("standard_error", outcome.standard_error);
  field("failing_tests", outcome.failing_tests);
  field("files_changed", outcome.files_changed);
  field("files_changed_count", outcome.files_changed_count);
  field("wall_ms", outcome.wall_ms);
  field("snapshot", outcome.snapshot);
  field("shadowed", outcome.shadowed);
  field.sparse("fork", outcome.fork);
}

static void list_fields(Fields& field, Task& task) {
  using enum TaskState;
  field("spec", task.spec);
  field.choice("state", task.state,
               {{pending, "pending"},
                {running, "running"},
                {done, "done"},
                {failed, "failed"},
                {skipped, "skipped"}});
  field("handed_back", task.handed_back);
  field("edits_made", task.edits_made);
  field("is_closing_check", task.is_closing_check);
  field("relevant_files", task.relevant_files);
  field("note", task.note);
  field("outcome", task.outcome);
}

static void list_fields(Fields& field, Plan& plan) {
  field("id", plan.id);
  field("workspace_id", plan.workspace_id);
  field("description", plan.description);
  field("created", plan.created);
  field("tasks", plan.tasks);
  field("edition", plan.edition);
  field("needs_approval", plan.needs_approval);
  field("approved_edition", plan.approved_edition);
  field("rejected_edition", plan.rejected_edition);
  field("rejection", plan.rejection);
  field("executing", plan.executing);
  field("cancelled", plan.cancelled);
  field("rollbacks", plan.rollbacks);
  field("stopped_at", plan.stopped_at);
  field("warning", plan.warning);
}

// NOLINTEND(misc-use-anonymous-namespace)

namespace {

// The values here are the defaults of version 1. They must not follow today's.
void plan_1_to_2(Json& plan) {
  fill_in(plan, "edition", 1);
  if (!plan.contains("tasks")) return;
  for (Json& task : plan["tasks"]) {
    fill_in(task["spec"], "timeout", 600'000);
    name_the_number(task, "state", {"pending", "running", "done", "failed", "skipped"});
    if (!member(member(task, "outcome"), "error").is_object()) continue;
    name_the_number(task["outcome"]["error"], "kind",
                    {"invalid_argument", "not_found", "conflict", "security", "resource_limit",
                     "file_system", "sandbox_setup", "execution", "timeout", "disconnected"},
                    7);
  }
}

constexpr std::array<Migration, 1> kPlanMigrations{plan_1_to_2};

}  // namespace

std::string to_stored(const Plan& plan) { return Fields::write_file(plan, kPlanMigrations); }

Result<Plan> from_stored(std::string_view text) {
  return Fields::read_file<Plan>(text, kPlanMigrations);
}

std::size_t stored_size(const TaskSpec& spec) { return Fields::write_file(spec, {}).size(); }

}  // namespace plans
}  // namespace sandboxd
