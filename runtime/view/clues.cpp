#include "view/clues.h"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "base/path.h"
#include "base/tree/path_steps.h"
#include "host/path_programs.h"
#include "view/mount_list.h"

namespace sandboxd {

namespace {

constexpr std::size_t kMostWords = 200;
constexpr std::size_t kMostClues = 3;
constexpr std::size_t kMostSearchedFolders = 400;

// It cuts at each character that means something to a shell, and so needs to know no quoting.
std::set<std::string> words_of(const std::vector<std::string>& arguments) {
  std::set<std::string> words;
  for (std::string_view rest : arguments) {
    while (!rest.empty() && words.size() < kMostWords) {
      const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n;&|()<>'\"`=,"));
      if (!word.empty() && word.size() < PATH_MAX) words.emplace(word);
      rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    }
  }
  return words;
}

std::optional<std::string> existing_out_of_view(const View& view, const std::string& path) {
  return path_exists(path) ? path_out_of_view(view.mounts, path) : std::nullopt;
}

// `path` is in the project, and is one that a command names.
std::string describe_named_file(const View& view, const std::string& path) {
  if (!path_exists(path)) return "";
  const std::string name = relative_to(path, view.project_path);
  if (const auto missing = path_out_of_view(view.mounts, path))
    return describe_out_of_view(name + " leads to", *missing);
  const std::string interpreter = interpreter_of(path).value_or("");
  const auto missing = interpreter.starts_with('/')
                           ? existing_out_of_view(view, absolute_path(interpreter, "/"))
                           : std::nullopt;
  return missing ? describe_out_of_view(name + " needs the interpreter", *missing) : "";
}

}  // namespace

std::optional<std::string> path_out_of_view(const std::vector<Mount>& mounts,
                                            const std::string& path) {
  for (PathWalk walk(path); walk.has_next();) {
    const std::string next = absolute_path(walk.take_name(), walk.folder());
    const std::deque<std::string>& rest = walk.rest();
    const Mount* mount = mount_at(mounts, next);
    std::string link;
    if (mount == nullptr || mount->kind == MountKind::private_folder) {
      const auto is_beneath = [&](const Mount& other) {
        return is_within(other.target, next) &&
               (!rest.empty() || other.is_project || other.target == next);
      };
      if (std::ranges::none_of(mounts, is_beneath)) return absolute_path(join(rest, "/"), next);
    } else if (mount->kind == MountKind::link) {
      link = mount->text;
    } else if (!mount->source.empty() || mount->is_project) {
      link = link_target(join_path(mount->is_project ? mount->target : mount->source,
                                   relative_to(next, mount->target)));
    } else if (mount->target != "/") {
      return std::nullopt;
    }
    link.empty() ? walk.enter(next) : walk.follow(link);
  }
  return std::nullopt;
}

std::string describe_out_of_view(std::string_view subject, const std::string& path) {
  // A project chooses where its links lead, so the advice must not be to hand over a key.
  constexpr std::array<std::string_view, 9> kKeyStores{
      ".ssh",    ".aws",   ".gnupg",           ".kube",
      ".docker", ".netrc", ".git-credentials", ".password-store",
      "keyrings"};
  if (const auto names = split(path, '/');
      std::ranges::find_first_of(names, kKeyStores) != names.end())
    return cat(
        subject, ' ', path,
        ", which the sandbox does not show; it holds credentials, so do not show it with --ro");
  // A program needs the rest of its virtualenv too.
  const std::string prefix = parent_of(parent_of(path));
  const std::string& grant = path_exists(prefix + "/pyvenv.cfg") ? prefix : path;
  return cat(subject, ' ', path,
             ", which the sandbox does not show; if it holds no secret, add --ro ",
             shell_word(grant));
}

std::vector<std::string> clues_for(const View& view, const EndedCommand& command) {
  const std::set<std::string> words = words_of(command.arguments);
  const auto has_one_of = [&](const std::vector<std::string>& names) {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
             return words.contains(name) || words.contains("./" + name);
           });
  };
  std::vector<std::string> texts;
  const auto add = [&](std::string text) {
    if (!text.empty() && texts.size() < kMostClues && std::ranges::count(texts, text) == 0)
      texts.push_back(std::move(text));
  };
  std::vector<std::string> folders = path_folders(command.environment);
  std::erase_if(folders,
                [&](const std::string& folder) { return !is_within(folder, view.project_path); });
  folders.push_back(command.folder);
  for (const std::string& word : words) {
    for (const std::string& folder : word.contains('/') ? std::span(folders).last(1) : folders) {
      if (const std::string path = absolute_path(word, folder); is_within(path, view.project_path))
        add(describe_named_file(view, path));
    }
  }
  for (const Clue& clue : view.clues) {
    if ((command.failed || !clue.needs_failure) && has_one_of(clue.programs) &&
        has_one_of(clue.actions))
      add(clue.text);
  }
  return texts;
}

std::vector<std::string> describe_outward_links(const View& view) {
  std::vector<std::string> texts;
  const auto top = Folder::open(view.project_path);
  std::deque<std::string> folders{""};
  for (std::size_t count = 0; top && !folders.empty() && count < kMostSearchedFolders;
       ++count, folders.pop_front()) {
    const std::string folder = folders.front();
    const bool holds_packages =
        name_of(folder) == "node_modules" || name_of(folder).starts_with('@');
    for (const Folder::Entry& entry :
         top->open_folder(folder).value_or(Folder()).entries().value_or(
             std::vector<Folder::Entry>{})) {
      if (entry.name == ".git") continue;
      const std::string path = join_path(folder, entry.name);
      // A linked package is an entry of node_modules, so those that are folders need no search.
      if (S_ISDIR(entry.type) && (!holds_packages || entry.name.starts_with('@')))
        folders.push_back(path);
      if (!S_ISLNK(entry.type)) continue;
      const std::string link = join_path(view.project_path, path);
      if (is_within(absolute_path(link_target(link), parent_of(link)), view.project_path)) continue;
      if (const auto missing = existing_out_of_view(view, link))
        texts.push_back(describe_out_of_view(path + " leads to", *missing));
      if (texts.size() == kMostClues) return texts;
    }
  }
  return texts;
}

}  // namespace sandboxd
