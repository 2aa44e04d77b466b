// The manifests in TOML. No other file includes toml++, which is slow to compile.

#include <algorithm>

#include "mcp/analysis/manifest_formats.h"

// Version 3.3 asserts on some malformed input that it goes on to report properly.
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_MAX_NESTED_VALUES 16
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace sandboxd::analysis {
namespace {

using TomlView = toml::node_view<const toml::node>;

Result<toml::table> parse_toml(std::string_view text) {
  // The library bounds the nesting of values but not of dotted keys, and recurses through both.
  constexpr std::ptrdiff_t kMostDots = 500;
  for (const std::string_view line : split(text, '\n')) {
    if (std::ranges::count(line, '.') > kMostDots)
      return invalid(cat("a line has more than ", kMostDots, " dots"));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return invalid(cat("line ", error.source().begin.line, ": ", error.description()));
  }
}

// These three give nothing for a value that is absent or of another type.
std::string toml_text(TomlView value) { return value.value_or(std::string()); }

std::vector<std::pair<std::string, TomlView>> toml_members(TomlView value) {
  std::vector<std::pair<std::string, TomlView>> members;
  if (const toml::table* table = value.as_table()) {
    for (const auto& [key, member] : *table) members.emplace_back(key.str(), TomlView(member));
  }
  return members;
}

std::vector<TomlView> toml_elements(TomlView value) {
  std::vector<TomlView> elements;
  if (const toml::array* array = value.as_array()) {
    for (const toml::node& element : *array) elements.emplace_back(element);
  }
  return elements;
}

void add_sections(TomlView top, Manifest& manifest) {
  for (const auto& [key, value] : toml_members(top)) manifest.keys.insert(key);
  for (const auto& [key, value] : toml_members(top["tool"])) manifest.keys.insert("tool." + key);
}

Result<> add_requirement_list(TomlView list, std::string_view scope, Manifest& manifest) {
  for (const TomlView element : toml_elements(list)) {
    if (element.is_string())
      manifest.dependencies.push_back(TRY(parse_requirement(toml_text(element), scope)));
  }
  return {};
}

// `name = "1.0"` or `name = {version = "1.0"}`.
std::string version_in(TomlView value) {
  return toml_text(value.is_table() ? value["version"] : value);
}

// As Poetry and Pipenv write them.
Result<> add_requirement_table(TomlView table, std::string_view scope, Manifest& manifest) {
  for (const auto& [name, value] : toml_members(table)) {
    if (name == "python") continue;
    manifest.dependencies.push_back(
        {TRY(parse_requirement(name, scope)).name, version_in(value), std::string(scope)});
  }
  return {};
}

void add_crates(TomlView owner, Manifest& manifest) {
  for (const auto& [section, scope] : {std::pair{"dependencies", "runtime"},
                                       {"dev-dependencies", "dev"},
                                       {"build-dependencies", "build"}}) {
    for (const auto& [name, value] : toml_members(owner[section])) {
      manifest.dependencies.push_back({value["package"].value_or(name), version_in(value),
                                       value["optional"].value_or(false) ? "optional" : scope});
    }
  }
}

}  // namespace

Result<> parse_pyproject(std::string_view text, Manifest& manifest) {
  const toml::table document = TRY(parse_toml(text));
  const TomlView top(&document);
  const TomlView project = top["project"];
  const TomlView poetry = top["tool"]["poetry"];
  add_sections(top, manifest);
  manifest.name = toml_text(project ? project["name"] : poetry["name"]);
  TRY(add_requirement_list(project["dependencies"], "runtime", manifest));
  for (const TomlView groups : {project["optional-dependencies"], top["dependency-groups"]}) {
    for (const auto& [group, list] : toml_members(groups))
      TRY(add_requirement_list(list, scope_of_group(group), manifest));
  }
  TRY(add_requirement_list(top["tool"]["uv"]["dev-dependencies"], "dev", manifest));
  TRY(add_requirement_list(top["build-system"]["requires"], "build", manifest));
  TRY(add_requirement_table(poetry["dependencies"], "runtime", manifest));
  TRY(add_requirement_table(poetry["dev-dependencies"], "dev", manifest));
  for (const auto& [group, value] : toml_members(poetry["group"]))
    TRY(add_requirement_table(value["dependencies"], scope_of_group(group), manifest));
  for (const TomlView scripts : {project["scripts"], project["gui-scripts"], poetry["scripts"]}) {
    for (const auto& [name, target] : toml_members(scripts))
      manifest.entry_points.push_back({name, toml_text(target)});
  }
  for (const TomlView member : toml_elements(top["tool"]["uv"]["workspace"]["members"]))
    manifest.members.push_back(toml_text(member));
  return {};
}

Result<> parse_pipfile(std::string_view text, Manifest& manifest) {
  const toml::table document = TRY(parse_toml(text));
  TRY(add_requirement_table(document["packages"], "runtime", manifest));
  return add_requirement_table(document["dev-packages"], "dev", manifest);
}

Result<> parse_cargo(std::string_view text, Manifest& manifest) {
  const toml::table document = TRY(parse_toml(text));
  const TomlView top(&document);
  add_sections(top, manifest);
  manifest.name = top["lib"]["name"].value_or(toml_text(top["package"]["name"]));
  std::ranges::replace(manifest.name, '-', '_');
  add_crates(top, manifest);
  for (const auto& [platform, sections] : toml_members(top["target"]))
    add_crates(sections, manifest);
  for (const auto& [name, value] : toml_members(top["workspace"]["dependencies"]))
    manifest.versions[name] = version_in(value);
  if (top["workspace"]) {
    manifest.stands_alone = true;
    // Cargo refuses to build a crate beneath a workspace that is neither a member nor excluded.
    manifest.members.emplace_back("**");
    for (const TomlView excluded : toml_elements(top["workspace"]["exclude"])) {
      for (const char* beneath : {"", "/**"})
        manifest.members.push_back(cat('!', toml_text(excluded), beneath));
    }
  }
  for (const TomlView member : toml_elements(top["workspace"]["members"]))
    manifest.members.push_back(toml_text(member));
  for (const TomlView program : toml_elements(top["bin"]))
    manifest.entry_points.push_back({toml_text(program["name"]), toml_text(program["path"])});
  return {};
}

Result<> parse_version_catalog(std::string_view text, Manifest& manifest) {
  const toml::table document = TRY(parse_toml(text));
  for (const auto& [alias, library] : toml_members(document["libraries"])) {
    Dependency dependency{.scope = "catalog"};
    if (library.is_string()) {
      const std::string whole = toml_text(library);
      const std::size_t colon = whole.find(':', whole.find(':') + 1);
      dependency.name = whole.substr(0, colon);
      if (colon != std::string::npos) dependency.version = whole.substr(colon + 1);
    } else {
      dependency.name = library["module"].value_or(
          cat(toml_text(library["group"]), ':', toml_text(library["name"])));
      dependency.version = library["version"].value_or(
          toml_text(document["versions"][toml_text(library["version"]["ref"])]).substr(0, 200));
    }
    manifest.dependencies.push_back(std::move(dependency));
  }
  return {};
}

}  // namespace sandboxd::analysis
