#include "cli/projects.h"

#include <sys/file.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "base/document.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "client/client.h"
#include "client/workspace_json.h"

namespace sandboxd {

namespace {

constexpr std::uint64_t kProjectsFormat = 1;

// Lists of words, by folder.
using Lists = std::map<std::string, std::vector<std::string>>;

struct ProjectsFile {
  Lists options;
  // A folder need not be a project to have these.
  Lists allowed_hosts;
};

Result<Lists> read_lists(const Node& root, std::string_view section, std::string_view key) {
  Lists lists;
  for (const Node& project : TRY(root.members(section))) {
    TRY(project.expect_keys({key}));
    if (!project.key.starts_with('/'))
      return project.error("a project's folder must be an absolute path");
    std::vector<std::string>& words = lists[absolute_path(path_from_text(project.key), "/")];
    for (const std::string& word : TRY(project.strings(key))) words.push_back(path_from_text(word));
  }
  return lists;
}

Result<ProjectsFile> parse_projects(const std::string& path) {
  const auto text = read_file(path);
  if (!text && text.error().error_number != ENOENT) return fail(text.error());
  if (!text || trim(*text).empty()) return ProjectsFile{};
  const Node root = TRY(parse_document(path, *text));
  TRY(root.expect_keys({"version", "projects", "answers"}));
  if (const Node* version = root.find("version");
      version != nullptr && TRY(version->unsigned_number()) != kProjectsFormat)
    return version->error(cat("this program reads version ", kProjectsFormat, " only"),
                          "upgrade sandboxd");
  return ProjectsFile{TRY(read_lists(root, "projects", "options")),
                      TRY(read_lists(root, "answers", "allow"))};
}

Result<ProjectsFile> read_projects(const std::string& path) {
  auto projects = parse_projects(path);
  if (!projects && projects.error().remedy.empty())
    projects.error().remedy = "mend or delete that file";
  return projects;
}

Result<> update_projects(const Locations& locations,
                         const std::function<void(ProjectsFile&)>& change) {
  const Folder config = TRY(Folder::create(locations.config_folder));
  TRY(check(flock(config.get(), LOCK_EX), "lock ", locations.config_folder));
  // A link into a dotfiles folder stays a link.
  const std::string path = real_path(locations.projects_file()).value_or(locations.projects_file());
  ProjectsFile projects = TRY(read_projects(path));
  change(projects);
  Json file{{"version", kProjectsFormat}, {"projects", Json::object()}};
  for (const auto& [top, words] : projects.options)
    file["projects"][path_as_text(top)] = {{"options", paths_as_json(words)}};
  for (const auto& [top, hosts] : projects.allowed_hosts) {
    if (!hosts.empty()) file["answers"][path_as_text(top)] = {{"allow", hosts}};
  }
  return replace_file(path, dump_json(file, 2) + "\n", Durability::survives_power_cut);
}

}  // namespace

Result<std::optional<Project>> find_project(const Locations& locations, const std::string& folder) {
  const ProjectsFile projects = TRY(read_projects(locations.projects_file()));
  // A folder sorts before those beneath it.
  std::optional<Project> nearest;
  for (const auto& [top, options] : projects.options) {
    if (is_within(folder, top)) nearest = Project{top, options};
  }
  return nearest;
}

Result<std::optional<Project>> project_of_workspace(const Locations& locations,
                                                    const std::string& id) {
  // Most users have none, and need not wait for the daemon's list.
  if (!path_exists(locations.projects_file())) return std::nullopt;
  for (const WorkspaceInfo& workspace :
       TRY(call<Status>(TRY(connect_to_daemon(locations)), StatusRequest{})).workspaces) {
    if (workspace.id == id && workspace.is_for_project)
      return find_project(locations, workspace.source);
  }
  return std::nullopt;
}

Result<> store_project(const Locations& locations, const std::string& folder,
                       const std::optional<std::vector<std::string>>& options) {
  return update_projects(locations, [&](ProjectsFile& projects) {
    projects.options.erase(folder);
    if (options) projects.options[folder] = *options;
  });
}

Result<std::vector<std::string>> hosts_allowed_in(const Locations& locations,
                                                  const std::string& folder) {
  const ProjectsFile projects = TRY(read_projects(locations.projects_file()));
  std::vector<std::string> found;
  for (const auto& [top, hosts] : projects.allowed_hosts) {
    if (is_within(folder, top)) found.insert(found.end(), hosts.begin(), hosts.end());
  }
  return found;
}

Result<> store_lasting_answer(const Locations& locations, const std::string& folder,
                              const std::string& host, bool allows) {
  return update_projects(locations, [&](ProjectsFile& projects) {
    for (auto& [top, hosts] : projects.allowed_hosts) {
      if (allows ? top == folder : is_within(folder, top)) std::erase(hosts, host);
    }
    if (allows) projects.allowed_hosts[folder].push_back(host);
  });
}

}  // namespace sandboxd
