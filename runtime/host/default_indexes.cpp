#include "host/default_indexes.h"

#include <unzip.h>

#include <algorithm>
#include <memory>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

namespace {

// Some of the searched files are executables.
constexpr std::size_t kLargestProgram = 256 * kMiB;
constexpr std::size_t kLargestMember = kMiB;
// How far behind its marker a host may stand.
constexpr std::size_t kNearby = 400;

using Texts = std::vector<std::string_view>;

// One place where an ecosystem's defaults may be written.
struct Place {
  Ecosystem ecosystem;
  Texts programs;
  // A pattern that starts with "." is relative to the folder of a program's real path.
  std::vector<std::string> files;
  // For a zip archive, the member to read.
  std::string_view member;
  // Each is followed by a host, or by a URL nearby.
  Texts markers;
  // The index sends downloads to other hosts of its domain.
  bool uses_domain = false;
};

const std::vector<Place>& places() {
  using enum Ecosystem;
  const Texts pythons{"python3", "uv", "pipx"};
  const Texts pip_markers{"PyPI = PackageIndex(", "file_storage_domain=\""};
  const std::string npm_in_node =
      "/lib/node_modules/npm/node_modules/@npmcli/config/lib/definitions/definitions.js";
  const Texts condas{"conda", "mamba", "micromamba"};
  static const std::vector<Place> known{
      {python,
       pythons,
       {"../lib/python3*/*-packages/pip/_internal/models/index.py",
        "../versions/3*/lib/python3*/site-packages/pip/_internal/models/index.py",
        "$XDG_DATA_HOME/uv/python/*/lib/python3*/site-packages/pip/_internal/models/index.py",
        "$XDG_DATA_HOME/mise/installs/python/*/lib/python3*/site-packages/pip/_internal/models/"
        "index.py"},
       "",
       pip_markers},
      {python,
       pythons,
       {"../lib/python3*/ensurepip/_bundled/pip-*.whl", "../share/python-wheels/pip-*.whl"},
       "pip/_internal/models/index.py",
       pip_markers},
      {python, {"uv"}, {"./uv"}, "", {"package index (by default: <"}},
      {npm,
       {"npm"},
       {"../node_modules/@npmcli/config/lib/definitions/definitions.js",
        "../lib/utils/config/definitions.js", "$XDG_DATA_HOME/mise/installs/node/*" + npm_in_node,
        "~/.asdf/installs/nodejs/*" + npm_in_node, "~/.volta/tools/image/node/*" + npm_in_node},
       "",
       {"'registry', {"}},
      {npm, {"pnpm"}, {"../dist/pnpm.?js", "./pnpm"}, "", {"DEFAULT_REGISTRIES = {"}},
      {npm, {"bun"}, {"./bun", "./bun.exe"}, "", {"https://registry."}},
      {yarn,
       {"yarn", "yarnpkg"},
       {"../lib/constants.js", "../lib/cli.js",
        "$XDG_CACHE_HOME/node/corepack/v1/yarn/1.*/lib/cli.js"},
       "",
       {"YARN_REGISTRY = '"}},
      {yarn,
       {"yarn"},
       {"./yarn.js", "$XDG_CACHE_HOME/node/corepack/v1/yarn/*/yarn.js"},
       "",
       {"npmRegistryServer:{"}},
      // corepack, which has yet to fetch Yarn, knows where it will get Yarn 1 from.
      {yarn, {"yarn"}, {"./lib/corepack.cjs"}, "", {"\"<2.0.0\": {"}},
      {cargo,
       {"cargo"},
       {"$RUSTUP_HOME/toolchains/*/bin/cargo", "~/.rustup/toolchains/*/bin/cargo", "./cargo"},
       "",
       {"sparse+https://"},
       true},
      {go, {"go"}, {"../go.env"}, "", {"\nGOPROXY="}},
      {go, {"go"}, {"../src/cmd/go/internal/cfg/cfg.go"}, "", {R"(envOr("GOPROXY", ")"}},
      {go_sums, {"go"}, {"../go.env"}, "", {"\nGOSUMDB="}},
      {go_sums, {"go"}, {"../src/cmd/go/internal/cfg/cfg.go"}, "", {R"(envOr("GOSUMDB", ")"}},
      {maven,
       {"mvn"},
       {"../lib/maven-model-builder*.jar", "../libexec/lib/maven-model-builder*.jar"},
       "org/apache/maven/model/pom-4.0.0.xml",
       {"<id>central</id>"}},
      {gradle,
       {"gradle", "java"},
       {"../lib/gradle-core-api-*.jar", "~/.gradle/wrapper/dists/*/*/*/lib/gradle-core-api-*.jar"},
       "org/gradle/api/artifacts/ArtifactRepositoryContainer.class",
       {"MAVEN_CENTRAL_URL", "GOOGLE_URL"}},
      {gradle,
       {"gradle", "java"},
       {"../lib/plugins/gradle-dependency-management-*.jar",
        "~/.gradle/wrapper/dists/*/*/*/lib/plugins/gradle-dependency-management-*.jar"},
       "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class",
       {"https://plugins."},
       true},
      {conda,
       condas,
       {"../lib/python3*/site-packages/conda/base/constants.py"},
       "",
       {"\nDEFAULT_CHANNEL_ALIAS", "\nDEFAULT_CHANNELS_UNIX"}},
      {conda,
       condas,
       {"./micromamba", "../lib/libmamba.so"},
       "",
       {"https://conda.", "https://repo."}}};
  return known;
}

std::string read_member(const std::string& file, std::string_view name) {
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(file.c_str()), unzClose);
  if (!archive || unzLocateFile(archive.get(), std::string(name).c_str(), 1) != UNZ_OK ||
      unzOpenCurrentFile(archive.get()) != UNZ_OK)
    return "";
  std::string text(kLargestMember, '\0');
  text.resize(static_cast<std::size_t>(
      std::max(unzReadCurrentFile(archive.get(), text.data(), kLargestMember), 0)));
  return text;
}

std::string host_after(std::string_view text, std::string_view marker) {
  constexpr std::string_view kScheme = "https://";
  const std::size_t found = text.find(marker);
  if (found == std::string_view::npos) return "";
  std::string_view rest = text.substr(found, kNearby);
  // A value follows at once, with or without a scheme.
  if (marker.ends_with('=') || marker.ends_with('"')) {
    rest.remove_prefix(marker.size());
    if (rest.starts_with(kScheme)) rest.remove_prefix(kScheme.size());
  } else {
    rest.remove_prefix(rest.contains(kScheme) ? rest.find(kScheme) + kScheme.size() : rest.size());
  }
  const std::string_view host =
      rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-"));
  return std::string(host.contains('.') ? host : "");
}

std::vector<std::string> hosts_at(const Place& place, const PackageSettings& settings) {
  std::vector<std::string> candidates;
  for (const std::string_view name : place.programs) {
    for (const std::string& program : settings.programs(name)) {
      for (const std::string_view pattern : place.files)
        std::ranges::move(
            settings.files(pattern.starts_with('.') ? join_path(parent_of(program), pattern)
                                                    : std::string(pattern)),
            std::back_inserter(candidates));
    }
  }
  for (const std::string& file : candidates) {
    const std::string text = place.member.empty() ? read_file(file, kLargestProgram).value_or("")
                                                  : read_member(file, place.member);
    std::vector<std::string> hosts;
    for (const std::string_view marker : place.markers) {
      const std::string host = host_after(text, marker);
      const bool widens = place.uses_domain && std::ranges::count(host, '.') > 1;
      if (!host.empty()) hosts.push_back(widens ? '*' + host.substr(host.find('.')) : host);
    }
    if (!hosts.empty()) return hosts;
  }
  return {};
}

}  // namespace

DefaultIndex find_default_index(Ecosystem ecosystem, const PackageSettings& settings) {
  DefaultIndex index;
  std::string_view installed;
  for (const Place& place : places()) {
    // Gradle has its defaults in two places. Elsewhere the tools agree, so the first will do.
    if (place.ecosystem != ecosystem || (!index.hosts.empty() && ecosystem != Ecosystem::gradle))
      continue;
    if (installed.empty() && !settings.programs(place.programs.front()).empty())
      installed = place.programs.front();
    std::ranges::move(hosts_at(place, settings), std::back_inserter(index.hosts));
  }
  if (index.hosts.empty() && !installed.empty() && ecosystem != Ecosystem::go_sums) {
    index.problem = cat("--allow-packages: cannot read the default index of ",
                        installed == "python3" ? "pip, which python3 lacks" : installed,
                        "; name one in its settings, or with --allow-host");
    // Many programs run pip, so that one is told to every command.
    if (ecosystem != Ecosystem::python) index.program = installed;
  } else if (index.hosts.size() == 1 && ecosystem == Ecosystem::python) {
    index.problem =
        cat("--allow-packages: only pip knows the host from which ", index.hosts.front(),
            " serves its files; install pip, or add that host with --allow-host");
  }
  return index;
}

}  // namespace sandboxd
