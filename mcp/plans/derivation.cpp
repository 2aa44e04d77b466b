#include "mcp/plans/derivation.h"

#include <nlohmann/json.hpp>

namespace sandboxd::plans {

std::vector<Task> derive_tasks(const std::string& description, const Json& analysis,
                               bool has_network) {
  std::vector<Task> tasks;
  const auto append = [&](TaskSpec spec) -> Task& {
    if (!tasks.empty()) spec.dependencies = {tasks.back().spec.id};
    return tasks.emplace_back(Task{.spec = std::move(spec)});
  };
  const auto append_step = [&](const char* id, const char* kind, const char* purpose) {
    const std::string command = text_member(member(analysis, "commands"), kind);
    if (!command.empty()) append({.id = id, .description = purpose, .command = command});
  };

  append_step("install", "install", "Install the dependencies");
  if (!tasks.empty() && has_network) {
    tasks.back().spec.retries = 2;
  } else if (!tasks.empty()) {
    tasks.back().state = TaskState::skipped;
    tasks.back().note =
        "the sandbox has no network; to install, the user starts sandbox-mcp with --allow-packages";
  }
  const std::size_t preparations = tasks.size();
  append_step("baseline_build", "build", "Build before any change");
  append_step("baseline_test", "test", "Run the tests before any change");
  Task& work = append({.id = "work", .description = description});
  // The work does not depend on the baseline tasks, because its purpose may be to fix them.
  work.spec.dependencies.assign(preparations, "install");
  const std::size_t first_closing = tasks.size();
  for (const Json& path : member(analysis, "relevant_files")) {
    if (path.is_string()) work.relevant_files.push_back(path);
  }
  append_step("build", "build", "Build with the change");
  append_step("test", "test", "Run the tests with the change");
  append_step("lint", "lint", "Run the linters");
  for (Task& task : std::span(tasks).subspan(first_closing)) task.is_closing_check = true;
  return tasks;
}

}  // namespace sandboxd::plans
