#include "host/path_programs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "git/ignore_rules.h"
#include "policy/project_folder.h"

namespace sandboxd {

namespace {

// Each of these costs a mount.
constexpr std::size_t kMostHiddenInFolder = 16;
constexpr std::size_t kMostSinglePrograms = 32;
constexpr std::size_t kMostInFolder = 5000;
constexpr int kMostHops = 8;

constexpr std::array kLibraryFolders{"lib", "lib64", "libexec", "include", "share", "node_modules"};
constexpr std::array kCodeNames{
    "*.sh", "*.bash", "*.zsh", "*.fish", "*.py", "*.js",   "*.[cm]js", "*.rb",      "*.pl",
    "*.pm", "*.lua",  "*.php", "*.jar",  "*.so", "*.so.*", "*.dll",    "activate*", "__pycache__"};
constexpr std::array kCredentialNames{".*",    "*secret*", "*credential*", "*token*", "*passw*",
                                      "*key*", "*auth*",   "id_*",         "*.pem",   "*.p12",
                                      "*.pfx", "*env*",    "*rc",          "*.conf"};

constexpr std::array kKeyFileNames{".env*",       ".netrc",      ".npmrc",           ".pgpass",
                                   "id_rsa",      "id_ecdsa",    "id_ed25519",       "*.key",
                                   "keyrings",    "credentials", "credentials.json", "secrets.json",
                                   "secrets.y*ml"};

bool is_among(const std::string& name, const auto& patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return name_matches(pattern, name); });
}

bool is_bin(const std::string& folder) {
  return name_of(folder) == "bin" || name_of(folder) == "sbin";
}

class ProgramFinder {
 public:
  explicit ProgramFinder(const ProgramSearch& search)
      : search_(search), files_(search.files), finder_(search.finder) {}

  void add_path_folder(const std::string& folder) {
    const auto real = files_.real_path(folder);
    // The system's own programs lead nowhere else, and there are thousands.
    if (!real || (is_within(*real, "/usr") && parent_of(*real) == "/usr" && is_shown(folder)) ||
        *real == "/bin" || *real == "/sbin" || finder_.is_untrusted(folder) ||
        is_kernel_folder(*real))
      return;
    const bool was_shown = is_shown(folder) && is_shown(*real);
    const std::vector<std::string> names = files_.names_in(folder);
    if (names.size() > kMostInFolder || (!was_shown && !show_folder(folder))) return;
    for (const std::string& name : names) {
      // A toolchain's scripts and relative links stay within it.
      if (const std::string path = join_path(*real, name);
          !was_shown || link_target(path).starts_with('/'))
        follow(path, 0);
    }
  }

 private:
  [[nodiscard]] bool is_shown(const std::string& path) const {
    return search_.is_shown(path) || finder_.has_part_with(path);
  }

  // Shows what a program that is shown leads to.
  void follow(const std::string& path, int hops) {
    const std::string link = link_target(path);
    const std::string next = link.empty() ? interpreter_of(path).value_or("") : link;
    if (hops == kMostHops || next.empty() || (link.empty() && !next.starts_with('/'))) return;
    const std::string folder = files_.real_path(parent_of(path)).value_or("/");
    const std::string program = absolute_path(next, folder);
    if (!followed_.insert(program).second || !files_.exists(program) || !interpreter_of(program) ||
        finder_.is_untrusted(program))
      return;
    show_program(program);
    const auto real_folder = files_.real_path(parent_of(program));
    if (real_folder) show_program(join_path(*real_folder, name_of(program)));
    follow(program, hops + 1);
  }

  void show_program(const std::string& path) {
    if (is_shown(path)) return;
    constexpr std::string_view kModules = "/node_modules/";
    if (const std::size_t at = path.find(kModules); at != std::string::npos) {
      finder_.show(path.substr(0, at + kModules.size() - 1));
    } else if (is_bin(parent_of(path)) && show_libraries(parent_of(path))) {
      show_folder(parent_of(path));
    }
    if (!is_shown(path)) finder_.show(path);
  }

  // Shows what lies beside a bin folder. False unless that is an installation of its own.
  bool show_libraries(const std::string& bin) {
    const std::string real_prefix = parent_of(files_.real_path(bin).value_or("/"));
    if (is_within(finder_.real_home(), real_prefix)) return false;
    const std::string prefix =
        files_.real_path(parent_of(bin)) == real_prefix ? parent_of(bin) : real_prefix;
    // Its `share` has every program's data, keyrings included.
    const bool is_shared =
        name_of(real_prefix) == ".local" || finder_.holds_shared_folder(real_prefix);
    if (!is_shared) finder_.try_prefix(prefix);
    bool has_libraries = false;
    for (const std::string_view name : kLibraryFolders) {
      const std::string path = join_path(prefix, name);
      if ((is_shared && name != "lib") ||
          !is_within(files_.real_path(path).value_or(""), real_prefix))
        continue;
      has_libraries = !is_shared;
      // Credentials cannot be found in a folder that cannot be listed.
      if (is_shown(path) || access(path.c_str(), R_OK) < 0) continue;
      finder_.show(path);
      // The installation may be somebody's own project.
      for (const std::string& entry : files_.names_in(path)) {
        if (is_among(entry, kKeyFileNames) && link_target(join_path(path, entry)).empty())
          finder_.found.credentials.push_back(join_path(path, entry));
      }
    }
    return has_libraries;
  }

  // False if it has no program, or if they cannot be shown.
  bool show_folder(const std::string& folder) {
    std::vector<std::string> programs;
    std::vector<std::string> others;
    for (const std::string& name : files_.names_in(folder)) {
      const std::string path = join_path(folder, name);
      // A link's target may appear or become a program later, which only `files_` would notice.
      const bool exists = link_target(path).empty() || files_.exists(path);
      (exists && interpreter_of(path) ? programs : others).push_back(path);
    }
    if (programs.empty()) return false;
    if (folder.ends_with("/node_modules/.bin")) finder_.show(parent_of(folder));
    const bool is_installation = is_bin(folder) && show_libraries(folder);
    const std::string real = files_.real_path(folder).value_or("/");
    if (is_shown(folder) && is_shown(real)) return true;

    std::erase_if(others, [&](const std::string& path) {
      const bool harmless = is_harmless(path, is_installation);
      if (harmless) programs.push_back(path);
      return harmless;
    });
    // A toolchain's rule may have chosen among that folder's entries already.
    const bool has_parts = std::ranges::any_of(finder_.found.parts, [&](const ToolchainPart& part) {
      return is_within(part.real_path, real);
    });
    const bool is_ours = !search_.is_in_the_way(folder) && !search_.is_in_the_way(real) &&
                         !is_within(finder_.real_home(), real);
    // A file that is absent makes a program fail, where one that seems empty would mislead it.
    const bool has_few = programs.size() <= kMostSinglePrograms;
    if (is_ours && !has_parts && others.size() <= (has_few ? 0 : kMostHiddenInFolder)) {
      finder_.show(folder);
      std::ranges::move(others, std::back_inserter(finder_.found.credentials));
      return true;
    }
    if (!is_ours)
      std::erase_if(programs, [](const std::string& path) { return !interpreter_of(path); });
    if (programs.size() > kMostSinglePrograms) return false;
    for (const std::string& path : programs) {
      const std::string link = link_target(path);
      if (link.empty()) finder_.show(path);
      if (!link.empty()) finder_.found.links[path] = absolute_path(link, real);
    }
    return true;
  }

  bool is_harmless(const std::string& path, bool is_in_installation) {
    const auto status = files_.status(path);
    // A link shows nothing by itself.
    if (!status || S_ISLNK(status->st_mode)) return true;
    const std::string name = lowercase(name_of(path));
    if ((!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) ||
        ((status->st_mode & (S_IRGRP | S_IROTH)) == 0 && !S_ISDIR(status->st_mode)))
      return false;
    // uv and rustup put a script of this name there, which shell profiles read.
    if (name == "env" || name == "env.fish") return files_.read(path).value_or("").contains("PATH");
    // Deno keeps each script's settings beside it.
    if (name.starts_with('.') &&
        interpreter_of(join_path(parent_of(path), name_of(path).substr(1))))
      return S_ISDIR(status->st_mode) && files_.exists(path + "/deno.json");
    if (is_among(name, kCredentialNames)) return false;
    // A script may lack its first line.
    return is_in_installation || is_among(name, kCodeNames) || is_among(name, kLibraryFolders) ||
           (S_ISREG(status->st_mode) && (status->st_mode & S_IXUSR) != 0 && !name.contains('.'));
  }

  const ProgramSearch& search_;
  HostFiles& files_;
  ToolchainFinder& finder_;
  std::set<std::string> followed_;
};

}  // namespace

void add_path_programs(const ProgramSearch& search, const std::vector<std::string>& folders) {
  ProgramFinder finder(search);
  std::set<std::string> seen;
  for (const std::string& folder : folders) {
    if (seen.insert(folder).second) finder.add_path_folder(folder);
  }
}

std::optional<std::string> interpreter_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0)
    return std::nullopt;
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  // The kernel reads no more than this either.
  std::array<char, 256> bytes{};
  const ssize_t size = file ? read(file->get(), bytes.data(), bytes.size()) : 0;
  std::string_view start(bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  if (start.starts_with("\177ELF")) return "";
  if (!start.starts_with("#!")) return std::nullopt;
  start = trim(start.substr(2, start.find('\n') - 2));
  return std::string(start.substr(0, start.find_first_of(" \t")));
}

}  // namespace sandboxd
