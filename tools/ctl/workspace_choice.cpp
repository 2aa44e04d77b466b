#include "tools/ctl/workspace_choice.h"

#include "base/names.h"
#include "cli/projects.h"
#include "tools/attach/apply_report.h"
#include "tools/ctl/commands.h"

namespace sandboxd {

Result<WorkspaceChoice> WorkspaceChoice::load(const Locations& locations) {
  WorkspaceChoice choice;
  choice.locations_ = locations;
  choice.here_ = sandboxd::current_folder().value_or("");
  choice.all_ = TRY(ask<Status>(locations, StatusRequest{})).workspaces;
  return choice;
}

std::vector<std::string> WorkspaceChoice::starting_with(const std::string& text) const {
  std::vector<std::string> ids;
  for (const WorkspaceInfo& workspace : all_) {
    if (workspace.id == text) return {text};
    if (!text.empty() && workspace.id.starts_with(text)) ids.push_back(workspace.id);
  }
  return ids;
}

Result<std::string> WorkspaceChoice::named(const std::string& id) const {
  const std::vector<std::string> ids = starting_with(id);
  if (ids.size() > 1)
    return invalid(cat("'", id, "' starts several ids: ", first_few(ids)),
                   "give more of the one that you mean");
  if (ids.empty() || ids.front() == id) return id;
  print_note("in workspace " + ids.front());
  return ids.front();
}

Result<std::string> WorkspaceChoice::named_exactly(const std::string& id) const {
  const auto is_random = [](const std::string& other) { return is_random_id(other, "ws"); };
  return id.starts_with("ws-") && std::ranges::all_of(starting_with(id), is_random) ? named(id)
                                                                                    : id;
}

bool WorkspaceChoice::is_here(const WorkspaceInfo& workspace) const {
  return !here_.empty() && (workspace.source.empty() ? workspace.started_in == here_
                                                     : is_within(here_, workspace.source));
}

Result<std::string> WorkspaceChoice::named_or_usual(const std::optional<std::string>& id) const {
  if (id) return named(*id);
  const std::optional<Project> project =
      TRY(find_project(locations_, TRY(sandboxd::current_folder())));
  const auto rank = [&](const WorkspaceInfo& workspace) {
    return std::tuple(workspace.owner == kLocalOwner && is_here(workspace),
                      project && workspace.is_for_project && workspace.source == project->folder,
                      workspace.source.empty() ? here_.size() : workspace.source.size(),
                      workspace.last_used);
  };
  const auto best = std::ranges::max_element(all_, {}, rank);
  if (best == all_.end() || !std::get<0>(rank(*best)))
    return fail(ErrorKind::not_found,
                cat("neither ", here_, " nor a folder above it has a workspace"),
                "give an id from sandbox-ctl list");
  print_note("in workspace " + best->id);
  return best->id;
}

Result<WorkspaceChoice::WithPaths> WorkspaceChoice::with_paths(
    std::vector<std::string> words) const {
  const std::string first = words.empty() ? "" : words.front();
  const std::vector<std::string> ids = starting_with(first);
  const bool could_be_id =
      !words.empty() && (first.empty() || check_name(first)) && !path_exists(first);
  // Only a folder that has a workspace of its own can take the word for a new file's name.
  const bool is_id =
      std::ranges::count(ids, first) > 0 ||
      (could_be_id && (first.empty() || !ids.empty() || is_random_id(first, "ws") ||
                       std::ranges::none_of(all_, [&](const auto& one) { return is_here(one); })));
  if (is_id) return WithPaths{TRY(named(first)), {words.begin() + 1, words.end()}};

  // As in git, the current folder comes first. With an id it is the top, as scripts expect.
  for (std::string& word : words) {
    const std::size_t start = word.starts_with(":!") || word.starts_with(":^") ? 2 : 0;
    const std::string path = word.substr(start);
    if (!path.starts_with('/') && !path.starts_with(':') && !path.starts_with("./") &&
        (path_exists(path) || path.contains('*')))
      word.insert(start, "./");
  }
  return WithPaths{TRY(named_or_usual(std::nullopt)), std::move(words), could_be_id ? first : ""};
}

Error WorkspaceChoice::WithPaths::explain(const Error& error) const {
  if (doubtful.empty() || error.kind != ErrorKind::not_found) return error;
  return {error.kind, cat("there is no workspace '", doubtful, "', and ", error.message),
          "sandbox-ctl list shows them"};
}

}  // namespace sandboxd
