// Finds the caller's own toolchains by the rules of policies/toolchains.json.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/host_files.h"
#include "host/toolchain_rules.h"
#include "policy/caller.h"

namespace sandboxd {

struct ToolchainPart {
  // The path as the toolchain's own scripts spell it, and the same path with symlinks resolved.
  std::string path;
  std::string real_path;
  bool is_cache = false;
};

struct SettingsCopy {
  std::string text;
  // See ToolchainRule::commands.
  std::vector<std::string> commands;
  // See ToolchainRule::adds. They are not in `text`.
  std::string added_lines;
  // It is a script that may hold a credential.
  bool is_left_out = false;
};

struct Toolchains {
  std::vector<ToolchainPart> parts;
  // Symlinks to make, and where they lead.
  std::map<std::string, std::string> links;
  std::vector<std::string> credentials;
  // By path.
  std::map<std::string, SettingsCopy> copies;
  // Folders that variables name, and in which tools expect to write.
  std::set<std::string> writable_roots;
  // See ToolchainRule::programs.
  std::vector<std::string> program_folders;
};

class ToolchainFinder {
 public:
  // Nothing is reached through an `untrusted` folder, where a workload may have planted symlinks.
  ToolchainFinder(HostFiles& files, const Caller& caller,
                  const std::vector<std::string>& untrusted);

  void apply_rules(const std::string& project);
  // Applies the rules that know an installation by what lies beside its bin folder.
  void try_prefix(const std::string& prefix);
  // Shows a file or folder read-only, unless that would show the home folder.
  void show(const std::string& path) { add(path, "/", false); }
  [[nodiscard]] bool is_untrusted(const std::string& path) const;
  [[nodiscard]] bool has_part_with(const std::string& path) const;
  [[nodiscard]] const std::string& real_home() const { return real_home_; }
  // Whether this real path is, or holds, a folder in which all programs keep their files.
  [[nodiscard]] bool holds_shared_folder(const std::string& real) const;

  Toolchains found;

 private:
  [[nodiscard]] std::vector<std::string> roots_of(const ToolchainRule& rule,
                                                  const std::string& project) const;
  void try_root(const ToolchainRule& rule, const std::string& root);
  void add_copies(const ToolchainRule& rule, const std::string& root);
  void add_lines(const ToolchainRule& rule, const std::string& root);
  void add(const std::string& path, const std::string& boundary, bool is_cache);

  HostFiles& files_;
  const Caller& caller_;
  Environment environment_ = caller_.environment;
  std::string real_home_;
  const std::vector<std::string>& untrusted_;
};

// The absolute entries of the PATH, in order.
[[nodiscard]] std::vector<std::string> path_folders(const Environment& environment);

[[nodiscard]] bool may_hold_credential(std::string_view settings);

}  // namespace sandboxd
