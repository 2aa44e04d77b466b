#include "mcp/analysis/projects.h"

#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "git/ignore_rules.h"

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kMostMembers = 2000;

std::string value_of(std::string_view name, const BuildRule& rule, const Subject& subject) {
  std::vector<std::string> words;
  if (const auto choices = rule.values.find(name); choices != rule.values.end()) {
    for (const Choice& choice : choices->second) {
      if (choice.when.evidence(subject)) words.push_back(choice.text);
    }
  } else if (name == "requirements") {
    for (const Manifest* manifest : subject.manifests) {
      for (const Dependency& needed : manifest->dependencies) {
        if (!needed.requirement.empty()) words.push_back(shell_word(needed.requirement));
      }
    }
  }
  return join(words, " ");
}

// Expands each {name} and {name?}. Returns an empty string if a {name} without "?" is empty.
std::string expand_values(std::string_view text, const BuildRule& rule, const Subject& subject) {
  std::string command;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::string_view name = text.substr(open + 1, text.find('}') - open - 1);
    const std::string value = value_of(name.substr(0, name.find('?')), rule, subject);
    if (value.empty() && !name.ends_with('?')) return "";
    command += cat(text.substr(0, open), value);
    text.remove_prefix(open + name.size() + 2);
    if (value.empty() && text.starts_with(' ')) text.remove_prefix(1);
  }
  return std::string(trim(cat(command, text)));
}

Commands own_commands_of(const BuildRule& rule, Subject subject) {
  Commands commands;
  for (std::size_t step = 0; step < kSteps.size(); ++step) {
    for (const Choice& choice : rule.steps[step]) {
      if (commands[step].empty() && choice.when.evidence(subject))
        commands[step] = expand_values(choice.text, rule, subject);
    }
    subject.installs = !commands[0].empty();
  }
  return commands;
}

class ProjectFinder {
 public:
  ProjectFinder(const Rules& rules, const Subject& whole) : rules_(rules), whole_(whole) {}

  std::vector<Project> run() && {
    for (const auto& [place, manifests] : places()) {
      Found* owner = owner_of(place);
      if (owner != nullptr && std::ranges::none_of(manifests, &Manifest::stands_alone)) {
        adopt(*owner, manifests);
      } else {
        try_rules(place, manifests, false);
      }
    }
    std::set<std::string_view> ecosystems;
    for (const auto& [place, found] : found_) ecosystems.insert(place.second);
    for (const BuildRule& rule : rules_.builds) {
      if (!rule.fallback || !ecosystems.insert(rule.ecosystem).second) continue;
      std::vector<const Manifest*> manifests = whole_.manifests;
      std::erase_if(manifests,
                    [&](const Manifest* one) { return one->ecosystem != rule.ecosystem; });
      try_rules({0, rule.ecosystem}, manifests, true);
    }
    std::vector<Project> projects;
    for (auto& [place, found] : found_) {
      found.project.own_commands = own_commands_of(*found.project.rule, found.subject);
      projects.push_back(std::move(found.project));
    }
    return projects;
  }

 private:
  // A folder index and an ecosystem. A folder sorts after its ancestors.
  using ProjectLocation = std::pair<std::size_t, std::string_view>;
  struct Found {
    Project project;
    Subject subject;
    IgnoreRules members;
  };

  [[nodiscard]] const Subtree& folder(std::size_t index) const {
    return whole_.tree->folders[index];
  }

  // Returns the possible project locations, each with its manifests.
  [[nodiscard]] std::map<ProjectLocation, std::vector<const Manifest*>> places() const {
    std::map<ProjectLocation, std::vector<const Manifest*>> places;
    for (const Manifest* manifest : whole_.manifests) {
      std::size_t home = manifest->folder;
      if (std::ranges::count(rules_.auxiliary_folders, name_of(folder(home).path)) > 0)
        home = folder(home).parent;
      places[{home, manifest->ecosystem}].push_back(manifest);
    }
    return places;
  }

  Found* owner_of(const ProjectLocation& place) {
    for (std::size_t above = place.first; above != 0;) {
      above = folder(above).parent;
      const auto found = found_.find({above, place.second});
      if (found != found_.end() && (found->second.project.rule->covers_subfolders ||
                                    found->second.members.matches(folder(place.first).path, true)))
        return &found->second;
    }
    return nullptr;
  }

  void adopt(Found& owner, const std::vector<const Manifest*>& manifests) const {
    for (const Manifest* manifest : manifests) {
      owner.subject.manifests.push_back(manifest);
      for (const std::string& member : manifest->members) {
        if (owner.members.size() >= kMostMembers) break;
        const bool excluded = member.starts_with('!');
        owner.members.add(
            folder(manifest->folder).path,
            cat(excluded ? "!" : "", absolute_path(member.substr(excluded ? 1 : 0), "/")));
      }
    }
  }

  void try_rules(const ProjectLocation& place, const std::vector<const Manifest*>& manifests,
                 bool fallback) {
    Found found{.project = {.folder = folder(place.first).path},
                .subject = {.tree = whole_.tree,
                            .graph = whole_.graph,
                            .folder = place.first,
                            .projects = found_.size()}};
    adopt(found, manifests);
    for (const Manifest* manifest : manifests) {
      if (found.project.name.empty()) found.project.name = manifest->name;
    }
    for (const BuildRule& rule : std::views::reverse(rules_.builds)) {
      if (rule.ecosystem != place.second || rule.fallback != fallback) continue;
      const auto evidence = rule.when.evidence(found.subject);
      if (!evidence) continue;
      found.project.rule = &rule;
      found.project.evidence = evidence->at(0);
      found_.emplace(place, std::move(found));
      return;
    }
  }

  const Rules& rules_;
  const Subject& whole_;
  std::map<ProjectLocation, Found> found_;
};

// `folders` are already shell-quoted. An empty one means the top folder.
std::string in_folders(const std::string& command, const std::vector<std::string>& folders) {
  if (folders.size() > 1) {
    std::string list;
    for (const std::string& folder : folders) list += folder.empty() ? " ." : " " + folder;
    return cat("(for folder in", list, "; do (cd \"$folder\" && ", command, ") || exit; done)");
  }
  return folders[0].empty() ? command : cat("(cd ", folders[0], " && ", command, ')');
}

std::string command_for(std::size_t step, std::span<const Project> projects, std::size_t most_bytes,
                        Warnings& warnings) {
  constexpr std::size_t kLoopOverheadBytes = 60;
  // Projects that have the same command share a loop.
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> folders;
  std::size_t spent = 0;
  std::size_t left_out = 0;
  for (const Project& project : projects) {
    const std::string& command = project.own_commands[step];
    if (command.empty()) continue;
    // The "./" stops cd from reading the name as an option or searching CDPATH.
    std::string folder = project.folder.empty() ? "" : shell_word("./" + project.folder);
    const bool is_new = !folders.contains(command);
    const std::size_t cost = folder.size() + 1 + (is_new ? command.size() + kLoopOverheadBytes : 0);
    if (cost > most_bytes - spent) {
      ++left_out;
      continue;
    }
    spent += cost;
    if (is_new) order.push_back(command);
    folders[command].push_back(std::move(folder));
  }
  if (left_out > 0) {
    warnings.insert(warnings.begin(),
                    cat("the ", kSteps[step], " command leaves out ", count_of(left_out, "project"),
                        ", or it would be too long: analyse one folder"));
  }
  for (std::string& command : order) command = in_folders(command, folders[command]);
  return join(order, " && ");
}

}  // namespace

std::vector<Project> find_projects(const Rules& rules, const Subject& whole_tree) {
  return ProjectFinder(rules, whole_tree).run();
}

Commands commands_for(std::span<const Project> projects, std::size_t most_bytes,
                      Warnings& warnings) {
  Commands commands;
  for (std::size_t step = 0; step < kSteps.size(); ++step)
    commands[step] = command_for(step, projects, most_bytes, warnings);
  return commands;
}

}  // namespace sandboxd::analysis
