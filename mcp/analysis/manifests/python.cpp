// Python's manifests that are not TOML.

#include <algorithm>

#include "base/path.h"
#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

// Normalises the name as in PEP 503, so that rules need only one spelling.
std::string normal_package_name(std::string_view name) {
  std::string normal = lowercase(name);
  std::ranges::replace_if(normal, [](char letter) { return letter == '_' || letter == '.'; }, '-');
  return normal;
}

std::string_view without_comment(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') ? ""
                               : trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

std::string_view scope_of_requirements_file(std::string_view path) {
  const std::string name = lowercase(name_of(path));
  for (const std::string_view group : {"test", "dev", "lint", "doc"}) {
    if (name.contains(group)) return scope_of_group(group);
  }
  return "runtime";
}

Result<> add_setup_value(std::string_view section, std::string_view key, std::string_view value,
                         Manifest& manifest) {
  if (value.empty() || value.starts_with("file:")) return {};
  std::string_view scope;
  if (section == "options.extras_require") scope = scope_of_group(key);
  if (section == "options" && key == "install_requires") scope = "runtime";
  if (section == "options" && key == "tests_require") scope = "test";
  if (section == "options" && key == "setup_requires") scope = "build";
  if (!scope.empty()) manifest.dependencies.push_back(TRY(parse_requirement(value, scope)));
  if (section == "metadata" && key == "name") manifest.name = value;
  if (const std::size_t equals = value.find('=');
      section == "options.entry_points" && key.ends_with("_scripts") && equals < value.size()) {
    manifest.entry_points.push_back(
        {std::string(trim(value.substr(0, equals))), std::string(trim(value.substr(equals + 1)))});
  }
  return {};
}

}  // namespace

std::string_view scope_of_group(std::string_view name) {
  if (name == "test" || name == "tests" || name == "testing") return "test";
  return name == "dev" || name == "develop" || name == "lint" ? "dev" : "optional";
}

Result<Dependency> parse_requirement(std::string_view text, std::string_view scope) {
  const auto found = TRY(matches_of(
      R"(^([A-Za-z0-9][\w.-]*+)\s*+(?:\[[^]]*+\])?\s*+\(?([<>=!~@][^;)]*+)?\)?\s*+(?:;.*)?$)",
      trim(text)));
  if (found.empty()) return invalid(cat("'", text.substr(0, 80), "' is not a requirement"));
  const bool needed = scope != "optional" && scope != "build";
  return Dependency{.name = normal_package_name(found[0][1]),
                    .version = std::string(trim(found[0][2])),
                    .scope = std::string(scope),
                    .requirement = std::string(needed ? trim(text) : "")};
}

Result<> parse_requirements(std::string_view text, Manifest& manifest) {
  const std::string_view scope = scope_of_requirements_file(manifest.path);
  std::string line;
  // The extra line completes a last line that ends in a backslash.
  const std::string lines = cat(text, "\n ");
  for (const std::string_view piece : split(lines, '\n')) {
    line += without_comment(piece);
    if (line.ends_with('\\')) {
      line.back() = ' ';
      continue;
    }
    const std::string whole = std::exchange(line, {});
    std::string_view wanted = trim(std::string_view(whole).substr(0, whole.find(" --")));
    if (const std::size_t egg = wanted.find("#egg="); egg < wanted.size())
      wanted = wanted.substr(egg + 5, wanted.find('&', egg) - egg - 5);
    if (wanted.empty()) continue;
    manifest.keys.insert("requirements");
    // Options, paths and bare URLs name no package.
    const std::string_view start = wanted.substr(0, wanted.find_first_of(" @;"));
    if (start.starts_with('-') || start.starts_with('.') || start.contains('/')) continue;
    manifest.dependencies.emplace_back(TRY(parse_requirement(wanted, scope))).requirement.clear();
  }
  return {};
}

Result<> parse_setup_cfg(std::string_view text, Manifest& manifest) {
  std::string_view section;
  std::string_view key;
  for (const std::string_view line : split(text, '\n')) {
    std::string_view value = without_comment(line);
    if (value.empty() || value.starts_with(';')) continue;
    if (line.starts_with('[') && value.ends_with(']')) {
      section = value.substr(1, value.size() - 2);
      manifest.keys.emplace(section);
      key = {};
      continue;
    }
    if (key.empty() || (line[0] != ' ' && line[0] != '\t')) {
      const std::size_t equals = value.find_first_of("=:");
      if (section.empty() || equals == std::string_view::npos)
        return invalid(cat("'", value.substr(0, 80), "' is not a setting in a section"));
      key = trim(value.substr(0, equals));
      value = trim(value.substr(equals + 1));
    }
    TRY(add_setup_value(section, key, value, manifest));
  }
  return {};
}

// setup.py is a program, so only literal lists can be read from it.
Result<> parse_setup_py(std::string_view text, Manifest& manifest) {
  if (text.contains("setuptools") || text.contains("distutils")) manifest.keys.insert("setup");
  for (
      const auto& list : TRY(matches_of(
          R"(\b(install_requires|tests_require)\s*+=\s*+\[((?:[^]['"#]++|"[^"]*+"|'[^']*+'|#.*+)*+))",
          text))) {
    for (const auto& item : TRY(matches_of(R"(#.*+|(["'])(.*?)\1)", list[2]))) {
      if (auto dependency =
              parse_requirement(item[2], list[1] == "tests_require" ? "test" : "runtime"))
        manifest.dependencies.push_back(*std::move(dependency));
    }
  }
  return {};
}

}  // namespace sandboxd::analysis
