// A task plan. plan_format.cpp says how it is stored.
#pragma once

#include <optional>

#include "base/units.h"
#include "ipc/file_messages.h"

namespace sandboxd::plans {

inline constexpr std::size_t kMostTasks = 100;
inline constexpr std::uint64_t kMostRetries = 10;
inline constexpr std::chrono::seconds kDefaultTaskTimeout{600};

// What the caller asks for.
struct TaskSpec {
  std::string id;
  std::string description;
  // An edit with no old text writes the whole file.
  std::vector<Edit> edits;
  std::string command;
  std::string check;
  std::vector<std::string> dependencies;
  std::uint64_t retries = 0;
  // For one attempt, with its check.
  Millis timeout = kDefaultTaskTimeout;
  RECORD(TaskSpec, id, description, edits, command, check, dependencies, retries, timeout)

  // The caller does such a task itself, and then reports it as complete.
  [[nodiscard]] bool is_for_caller() const { return command.empty() && edits.empty(); }
};

// The last attempt at a task.
struct Outcome {
  std::uint64_t attempts = 0;
  std::optional<Error> error;
  // Of the last command that ran.
  std::optional<int> return_code;
  std::string verdict;
  std::string standard_output;
  std::string standard_error;
  std::vector<std::string> failing_tests;
  std::vector<std::string> files_changed;
  std::uint64_t files_changed_count = 0;
  double wall_ms = 0;
  std::string snapshot;
  std::vector<std::string> shadowed;
  // The fork in which it runs, until that is removed. It has no snapshot before it is merged.
  std::string fork;
  RECORD(Outcome, attempts, error, return_code, verdict, standard_output, standard_error,
         failing_tests, files_changed, files_changed_count, wall_ms, snapshot, shadowed, fork)
};

enum class TaskState : std::uint8_t { pending, running, done, failed, skipped, last = skipped };

struct Task {
  TaskSpec spec;
  TaskState state = TaskState::pending;
  bool handed_back = false;
  // The task has passed once, so its edits are in place if it runs again.
  bool edits_made = false;
  // The task checks the final state of the files, so it runs again after any other work.
  bool is_closing_check = false;
  std::vector<std::string> relevant_files;
  std::string note;
  Outcome outcome;
  RECORD(Task, spec, state, handed_back, edits_made, is_closing_check, relevant_files, note,
         outcome)
};

struct Plan {
  std::string id;
  std::string workspace_id;
  std::string description;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  std::vector<Task> tasks;
  // Goes up with each change to what would run. A person's answer holds for one edition.
  std::uint64_t edition = 1;
  bool needs_approval = false;
  std::uint64_t approved_edition = 0;
  std::uint64_t rejected_edition = 0;
  std::string rejection;
  // Set for as long as it is executed, so it stays set if that is cut short.
  bool executing = false;
  bool cancelled = false;
  std::uint64_t rollbacks = 0;
  // The snapshot to which the files went back when the last execution was cut short.
  std::string stopped_at;
  // What the last execution had to undo before it could begin.
  std::string warning;
  RECORD(Plan, id, workspace_id, description, created, tasks, edition, needs_approval,
         approved_edition, rejected_edition, rejection, executing, cancelled, rollbacks, stopped_at,
         warning)

  [[nodiscard]] const Task* find(std::string_view task_id) const;
  [[nodiscard]] Task* find(std::string_view task_id);
  [[nodiscard]] std::size_t count(TaskState state) const;
  [[nodiscard]] bool is_rejected() const { return rejected_edition == edition; }
  [[nodiscard]] bool awaits_approval() const {
    return needs_approval && approved_edition != edition;
  }
  // No task is left to run.
  [[nodiscard]] bool is_finished() const;
  // All that it depends on is done or skipped.
  [[nodiscard]] bool is_ready(const Task& task) const;
  void reopen_closing_checks();
  // The ids of the tasks that depend on one of these, however indirectly.
  [[nodiscard]] std::vector<std::string> dependants_of(std::vector<std::string> ids) const;
};

// Refuses a bad id, an unknown dependency or a cycle, by name.
Result<> validate(const Plan& plan);

}  // namespace sandboxd::plans
