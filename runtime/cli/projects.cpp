#include "cli/projects.h"

#include <sys/file.h>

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

// Options by folder.
using Projects = std::map<std::string, std::vector<std::string>>;

Result<Projects> read_projects(const std::string& path) {
  const auto text = read_file(path);
  if (!text && text.error().error_number != ENOENT) return fail(text.error());
  if (!text || trim(*text).empty()) return Projects{};
  const Node root = TRY(parse_document(path, *text));
  TRY(root.expect_keys({"version", "projects"}));
  if (const Node* version = root.find("version");
      version != nullptr && TRY(version->unsigned_number()) != kProjectsFormat)
    return version->error(cat("this program reads version ", kProjectsFormat, " only"),
                          "upgrade sandboxd");
  Projects projects;
  const Node* all = root.find("projects");
  if (all == nullptr) return projects;
  TRY(all->expect(Node::Type::object));
  for (const Node& project : all->children) {
    TRY(project.expect_keys({"options"}));
    if (!project.key.starts_with('/'))
      return project.error("a project's folder must be an absolute path");
    std::vector<std::string>& options = projects[absolute_path(path_from_text(project.key), "/")];
    for (const std::string& option : TRY(project.strings("options")))
      options.push_back(path_from_text(option));
  }
  return projects;
}

}  // namespace

Result<std::optional<Project>> find_project(const Locations& locations, const std::string& folder) {
  auto projects = read_projects(locations.projects_file());
  if (!projects && projects.error().remedy.empty())
    projects.error().remedy = "mend or delete that file";
  // A folder sorts before those beneath it.
  std::optional<Project> nearest;
  for (const auto& [top, options] : TRY(std::move(projects))) {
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
  const Folder config = TRY(Folder::create(locations.config_folder));
  TRY(check(flock(config.get(), LOCK_EX), "lock ", locations.config_folder));
  // A link into a dotfiles folder stays a link.
  const std::string path = real_path(locations.projects_file()).value_or(locations.projects_file());
  Projects projects = TRY(read_projects(path));
  projects.erase(folder);
  if (options) projects[folder] = *options;
  Json file{{"version", kProjectsFormat}, {"projects", Json::object()}};
  for (const auto& [top, words] : projects)
    file["projects"][path_as_text(top)] = {{"options", paths_as_json(words)}};
  return replace_file(path, dump_json(file, 2) + "\n", Durability::survives_power_cut);
}

}  // namespace sandboxd
