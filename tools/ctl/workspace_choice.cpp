#include "tools/ctl/workspace_choice.h"

#include "base/names.h"
#include "cli/projects.h"
#include "tools/attach/apply_report.h"
#include "tools/ctl/commands.h"

namespace sandboxd {

namespace {

// A parallel plan makes one for each task, and it stays for a while if the plan's server is killed.
bool is_fork_of_plan(const WorkspaceInfo& workspace) {
  const std::string plan = workspace.id.substr(0, workspace.id.rfind('-'));
  return is_random_id(plan, "plan") && is_random_id(workspace.id, plan);
}

}  // namespace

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

Result<std::string> WorkspaceChoice::quietly_named(const std::string& id) const {
  const std::vector<std::string> ids = starting_with(id);
  if (ids.size() > 1)
    return invalid(cat("'", id, "' starts several ids: ", first_few(ids)),
                   "give more of the one that you mean");
  return ids.empty() ? id : ids.front();
}

Result<std::string> WorkspaceChoice::named(const std::string& id) const {
  std::string whole = TRY(quietly_named(id));
  if (whole != id) print_note("in workspace " + whole);
  return whole;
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

Result<const WorkspaceInfo*> WorkspaceChoice::usual() const {
  const std::optional<Project> project =
      TRY(find_project(locations_, TRY(sandboxd::current_folder())));
  const auto rank = [&](const WorkspaceInfo& workspace) {
    return std::tuple(
        workspace.owner == kLocalOwner && is_here(workspace) && !is_fork_of_plan(workspace),
        project && workspace.is_for_project && workspace.source == project->folder,
        workspace.source.empty() ? here_.size() : workspace.source.size(), workspace.last_used);
  };
  const auto best = std::ranges::max_element(all_, {}, rank);
  return best != all_.end() && std::get<0>(rank(*best)) ? &*best : nullptr;
}

Result<std::string> WorkspaceChoice::named_or_usual(const std::optional<std::string>& id) const {
  if (id) return named(*id);
  const WorkspaceInfo* best = TRY(usual());
  if (best == nullptr)
    return fail(ErrorKind::not_found,
                cat("neither ", here_, " nor a folder above it has a workspace"),
                "give an id from sandbox-ctl list");
  const auto later = std::ranges::find_if(all_, [&](const WorkspaceInfo& other) {
    return other.owner == kLocalOwner && other.source == best->source && !other.source.empty() &&
           other.last_used > best->last_used && !is_fork_of_plan(other);
  });
  print_note(cat("in workspace ", best->id,
                 later == all_.end() ? "" : ", not " + later->id + ", which was used later"));
  return best->id;
}

bool WorkspaceChoice::has_changed(const WorkspaceInfo* workspace, const std::string& path) const {
  return workspace != nullptr &&
         ask<Changes>(
             locations_,
             ChangesRequest{.workspace_id = workspace->id, .paths = {path}, .folder = here_});
}

bool WorkspaceChoice::is_meant_as_id(const std::string& word, const WorkspaceInfo* usual) const {
  const std::vector<std::string> ids = starting_with(word);
  if (word.empty() || std::ranges::count(ids, word) > 0) return true;
  if (!check_name(word) || path_exists(word)) return false;
  // Only a folder that has a workspace of its own can take the word for a new file's name.
  if (ids.empty()) return is_random_id(word, "ws") || usual == nullptr;
  return !has_changed(usual, word);
}

// As in git, the current folder comes first. The result keeps its meaning beside an id, with which
// the top comes first, as scripts expect.
std::string WorkspaceChoice::from_here(const std::string& word,
                                       const WorkspaceInfo& workspace) const {
  std::size_t start = 0;
  for (const std::string_view magic : {":!", ":^", ":(exclude)"})
    start = word.starts_with(magic) ? magic.size() : start;
  const std::string path = word.substr(start);
  if (here_ == workspace.source || workspace.source.empty() || path.empty() ||
      path.starts_with('/') || path.starts_with(':'))
    return word;
  if (path.find_first_of("*?[") != std::string::npos)
    return cat(word.substr(0, start), path.starts_with("./") ? "" : "./", path);
  const std::string whole = absolute_path(path, here_);
  const bool is_here = path == "." || path.starts_with("./") || path.starts_with("..") ||
                       path_exists(whole) || has_changed(&workspace, whole);
  return is_here ? word.substr(0, start) + whole : word;
}

Result<WorkspaceChoice::WithPaths> WorkspaceChoice::with_paths(
    std::vector<std::string> words) const {
  const std::string first = words.empty() ? "" : words.front();
  if (!words.empty() && is_meant_as_id(first, usual().value_or(nullptr)))
    return WithPaths{TRY(named(first)), {words.begin() + 1, words.end()}};
  const std::string id = TRY(named_or_usual(std::nullopt));
  const WorkspaceInfo& workspace = *TRY(usual());
  for (std::string& word : words) word = from_here(word, workspace);
  return WithPaths{id, std::move(words), check_name(first) && !path_exists(first) ? first : ""};
}

Error WorkspaceChoice::WithPaths::explain(const Error& error) const {
  if (doubtful.empty() || error.kind != ErrorKind::not_found) return error;
  return {error.kind, cat("there is no workspace '", doubtful, "', and ", error.message),
          "sandbox-ctl list shows them"};
}

}  // namespace sandboxd
