#include "host/toolchains.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/folder.h"
#include "base/path.h"
#include "base/tree/path_steps.h"
#include "host/settings_copy.h"
#include "host/system_credentials.h"
#include "policy/project_folder.h"

namespace sandboxd {

ToolchainFinder::ToolchainFinder(HostFiles& files, const Caller& caller,
                                 const std::vector<std::string>& untrusted)
    : files_(files),
      caller_(caller),
      real_home_(files.real_path(caller.home).value_or(caller.home)),
      untrusted_(untrusted) {}

void ToolchainFinder::apply_rules(const std::string& project) {
  for (const ToolchainRule& rule : toolchain_rules()) {
    for (const std::string& pattern : rule.roots) {
      const std::string root = expand_root(pattern, environment_, caller_.home);
      if (pattern.starts_with('$') && !pattern.starts_with("$XDG_") && !root.empty() &&
          (rule.is_own || !rule.caches.empty()))
        found.writable_roots.insert(root);
    }
    if (rule.is_own && !caller_.policy.shows_own_tools) continue;
    const std::vector<std::string> roots = roots_of(rule, project);
    for (const std::string& root : roots) try_root(rule, root);
    if (!roots.empty()) add_lines(rule, roots.front());
  }
}

std::vector<std::string> ToolchainFinder::roots_of(const ToolchainRule& rule,
                                                   const std::string& project) const {
  std::vector<std::string> roots;
  const auto add_root = [&](const std::string& root) {
    if (!root.empty() && std::ranges::count(roots, root) == 0) roots.push_back(root);
  };
  for (const std::string& pattern : rule.roots) {
    add_root(expand_root(pattern, environment_, caller_.home));
    for (std::string above = project; pattern == kRootsAboveProject && above.size() > 1;)
      add_root(above = parent_of(above));
  }
  return roots;
}

void ToolchainFinder::try_prefix(const std::string& prefix) {
  for (const ToolchainRule& rule : toolchain_rules()) {
    if (std::ranges::count(rule.roots, kRootsAboveBin) > 0) try_root(rule, prefix);
  }
}

void ToolchainFinder::try_root(const ToolchainRule& rule, const std::string& root) {
  if (!files_.exists(join_path(root, rule.marker)) || is_untrusted(root)) return;
  const auto real_root = files_.real_path(root);
  if (!real_root) return;
  const auto for_each = [&](const std::vector<std::string>& patterns, const auto& use) {
    for (const std::string& pattern : patterns) {
      for (const std::string& path : files_.matching(root, pattern)) use(path);
    }
  };
  for_each(rule.read_only, [&](const std::string& path) { add(path, *real_root, false); });
  // A cache may resolve to anywhere, because people move caches to other disks and leave a symlink.
  for_each(rule.caches, [&](const std::string& path) {
    const std::string real = files_.real_path(path).value_or("/");
    if (Folder::open(real) && !holds_shared_folder(real)) add(path, "/", true);
  });
  for_each(rule.programs, [&](const std::string& path) { found.program_folders.push_back(path); });
  for_each(rule.settings, [&](const std::string& path) {
    if (const auto text = files_.read(path); text && !may_hold_credential(*text)) show(path);
  });
  for_each(rule.hide, [&](const std::string& path) { found.credentials.push_back(path); });
  for_each(rule.check, [&](const std::string& path) {
    if (holds_password(files_.read(path).value_or(""))) found.credentials.push_back(path);
  });
  add_copies(rule, root);
}

void ToolchainFinder::add_copies(const ToolchainRule& rule, const std::string& root) {
  for (const auto& [pattern, keys] : rule.copied) {
    for (const std::string& path : files_.matching(root, pattern)) {
      const auto status = files_.status(files_.real_path(path).value_or(path));
      // Anybody can put a file in a folder such as /tmp, which may be above the project.
      const bool is_theirs =
          status && status->st_uid != geteuid() &&
          (files_.status(parent_of(path)).value_or(*status).st_mode & S_IWOTH) != 0;
      if (!status || !S_ISREG(status->st_mode) || is_theirs || is_untrusted(path)) continue;
      const std::string text = copy_settings(files_.read(path).value_or(""), keys);
      found.copies[path] = {.text = text,
                            .commands = rule.commands,
                            .is_left_out = keys.empty() && text.empty() && status->st_size > 0};
      for (const std::string_view line :
           split(pattern == rule.defines ? text : std::string_view(), '\n'))
        environment_.emplace(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
    }
  }
}

void ToolchainFinder::add_lines(const ToolchainRule& rule, const std::string& root) {
  const auto has_command = [&](const std::string& folder) {
    return files_.exists(join_path(folder, rule.commands.front()));
  };
  if (rule.adds.empty() || !std::ranges::any_of(path_folders(environment_), has_command)) return;
  for (auto [file, line] : rule.adds) {
    line.replace(line.find('@'), 1, root);
    found.copies[expand_root(file, environment_, caller_.home)].added_lines += line + '\n';
  }
}

bool ToolchainFinder::is_untrusted(const std::string& path) const {
  bool found_one = false;
  visit_steps(path, [&](const std::string& folder, const std::string& name) {
    found_one = found_one || std::ranges::any_of(untrusted_, [&](const std::string& untrusted) {
                  return is_within(absolute_path(name, folder), untrusted);
                });
  });
  return found_one;
}

bool ToolchainFinder::holds_shared_folder(const std::string& real) const {
  constexpr std::array kShared{"$XDG_CACHE_HOME", "$XDG_CONFIG_HOME", "$XDG_DATA_HOME",
                               "$XDG_STATE_HOME", "~/.cache",         "~/.config",
                               "~/.local/share"};
  return std::ranges::any_of(kShared, [&](const char* pattern) {
    const std::string folder = expand_root(pattern, environment_, caller_.home);
    return is_within(files_.real_path(folder).value_or(folder), real);
  });
}

bool ToolchainFinder::has_part_with(const std::string& path) const {
  return std::ranges::any_of(found.parts, [&](const ToolchainPart& part) {
    return is_within(path, part.path) || (!part.is_cache && is_within(path, part.real_path));
  });
}

void ToolchainFinder::add(const std::string& path, const std::string& boundary, bool is_cache) {
  if (std::ranges::count(found.parts, path, &ToolchainPart::path) > 0) return;
  const auto real = files_.real_path(path);
  // A variable that points at the home folder must not reveal it.
  if (!real || !is_within(*real, boundary) || is_within(real_home_, *real) ||
      is_kernel_folder(*real) || is_untrusted(path))
    return;
  found.parts.push_back({path, *real, is_cache});
}

std::vector<std::string> path_folders(const Environment& environment) {
  std::vector<std::string> folders;
  const auto path = environment.find("PATH");
  if (path == environment.end()) return folders;
  for (const std::string_view folder : split(path->second, ':')) {
    if (folder.starts_with('/')) folders.push_back(absolute_path(folder, "/"));
  }
  return folders;
}

bool may_hold_credential(std::string_view settings) {
  const std::string text = lowercase(settings);
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    // Search the key names, not the values. Cutting at the last '=' includes an inline table's
    // keys.
    const std::string_view names = line.substr(0, line.rfind('='));
    constexpr std::array kWords{"token", "password", "secret", "credential",
                                "auth",  "key",      "[env]"};
    const bool is_url_with_user = line.find('@', line.find("://")) != std::string_view::npos;
    return is_url_with_user ||
           std::ranges::any_of(kWords, [&](const char* word) { return names.contains(word); });
  });
}

}  // namespace sandboxd
