#include "host/system_credentials.h"

#include <algorithm>
#include <array>

#include "base/path.h"

namespace sandboxd {
namespace {

constexpr std::array kAlwaysHidden{"/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
                                   "/etc/npmrc",         "/etc/pip.conf",
                                   "/etc/conda",         "/etc/environment"};

// Programs need these files, so they are hidden only if they contain a password. In a folder, each
// file is checked separately.
constexpr std::array kPackageSettings{"/etc/xdg/pip",
                                      "/etc/uv/uv.toml",
                                      "/etc/xdg/uv/uv.toml",
                                      "/usr/share/nodejs/npm/npmrc",
                                      "/etc/yarnrc",
                                      "/etc/gemrc",
                                      "/etc/apt/apt.conf",
                                      "/etc/apt/apt.conf.d",
                                      "/etc/apt/sources.list",
                                      "/etc/apt/sources.list.d",
                                      "/etc/yum.conf",
                                      "/etc/yum.repos.d",
                                      "/etc/dnf/dnf.conf",
                                      "/etc/zypp/repos.d",
                                      "/etc/apk/repositories",
                                      "/etc/pacman.conf",
                                      "/etc/nix/nix.conf",
                                      "/etc/nix/netrc",
                                      "/etc/maven/settings.xml",
                                      "/etc/gitconfig",
                                      "/etc/wgetrc",
                                      "/etc/curlrc",
                                      "/etc/environment.d",
                                      "/etc/sysconfig/proxy",
                                      "/etc/docker/daemon.json",
                                      "/etc/default/docker",
                                      "/etc/systemd/system/docker.service.d"};
// Shell startup files, which may export a proxy or a token.
constexpr std::array kShellSettings{"/etc/profile", "/etc/profile.d", "/etc/bash.bashrc",
                                    "/etc/bashrc", "/etc/zsh/zshenv"};
// Relative to a program's installation prefix.
constexpr std::array kPrefixSettings{"etc/npmrc",  "lib/node_modules/npm/npmrc",
                                     "etc/yarnrc", "pip.conf",
                                     ".condarc",   "conf/settings.xml"};

bool has_url_with_login(std::string_view text) {
  for (std::size_t start = 0; (start = text.find("://", start)) != std::string_view::npos;) {
    start += 3;
    const std::string_view place =
        text.substr(start, text.find_first_of("/ \t\n\"'", start) - start);
    if (place.contains('@') && !place.starts_with("git@") && !place.starts_with('$')) return true;
  }
  return false;
}

bool assigns_secret(std::string_view line) {
  constexpr std::array<std::string_view, 11> kNames{
      "password", "passwd",  "pass",  "token",         "secret", "apikey",
      "api_key",  "api-key", "_auth", "authorization", "tokens"};
  if (line.starts_with('#') || line.starts_with(';') || line.starts_with("// ")) return false;
  // A proxy may be written without a scheme, as USER:PASSWORD@HOST.
  if (const std::size_t proxy = line.find("proxy"), at = line.rfind('@');
      proxy < at && at != std::string_view::npos && line.substr(proxy, at - proxy).contains(':') &&
      !line.contains('$'))
    return true;
  // A .netrc file has no equals sign.
  if (line.contains(" password ") && line.starts_with("machine ")) return true;
  return std::ranges::any_of(kNames, [&](std::string_view name) {
    for (std::size_t at = 0; (at = line.find(name, at)) != std::string_view::npos;) {
      std::string_view rest = line.substr(at += name.size());
      // An askpass setting names a program, not a secret.
      if (line.substr(0, at).ends_with("askpass")) continue;
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t\""), rest.size()));
      if (rest.size() > 1 && std::string_view("=:>").contains(rest[0])) return true;
    }
    return false;
  });
}

// Checks only URLs and export lines, because the rest of a script may mention passwords harmlessly.
bool exports_password(std::string_view script) {
  return has_url_with_login(script) ||
         std::ranges::any_of(split(script, '\n'), [](std::string_view line) {
           return trim(line).starts_with("export ") && !line.contains('$') && holds_password(line);
         });
}

// Maven's stock settings have example passwords in XML comments.
std::string without_xml_comments(std::string text) {
  for (std::size_t start = 0; (start = text.find("<!--", start)) != std::string::npos;) {
    const std::size_t end = text.find("-->", start);
    if (end == std::string::npos) break;
    text.erase(start, end + 3 - start);
  }
  return text;
}

}  // namespace

bool holds_password(std::string_view settings) {
  const std::string text = lowercase(settings);
  return has_url_with_login(text) ||
         std::ranges::any_of(split(text, '\n'),
                             [](std::string_view line) { return assigns_secret(trim(line)); });
}

std::vector<std::string> find_system_credentials(HostFiles& files, const Environment& environment) {
  std::vector<std::string> found(kAlwaysHidden.begin(), kAlwaysHidden.end());
  const auto examine = [&](const std::string& path, bool (*holds_login)(std::string_view)) {
    if (!files.exists(path)) return;
    std::vector<std::string> names = files.names_in(path);
    if (names.empty()) names.emplace_back();
    for (const std::string& name : names) {
      std::string file = join_path(path, name);
      if (holds_login(without_xml_comments(files.read(file).value_or(""))))
        found.push_back(std::move(file));
    }
  };
  for (const char* path : kPackageSettings) examine(path, holds_password);
  for (const char* path : kShellSettings) examine(path, exports_password);
  std::set<std::string> prefixes{"/usr", "/usr/local"};
  if (const auto path = environment.find("PATH"); path != environment.end()) {
    for (const std::string_view folder : split(path->second, ':')) {
      if (folder.starts_with('/') && folder.ends_with("/bin"))
        prefixes.insert(parent_of(absolute_path(folder, "/")));
    }
  }
  for (const std::string& prefix : prefixes) {
    for (const char* name : kPrefixSettings) examine(join_path(prefix, name), holds_password);
  }
  return found;
}

}  // namespace sandboxd
