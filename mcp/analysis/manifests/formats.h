// A parser for each kind of manifest. The text is UTF-8, with LF line ends.
#pragma once

#include "base/pattern.h"
#include "mcp/analysis/manifests/manifest.h"

namespace sandboxd::analysis {

Result<> parse_pyproject(std::string_view text, Manifest& manifest);
Result<> parse_pipfile(std::string_view text, Manifest& manifest);
Result<> parse_cargo(std::string_view text, Manifest& manifest);
Result<> parse_version_catalog(std::string_view text, Manifest& manifest);

Result<> parse_requirements(std::string_view text, Manifest& manifest);
Result<> parse_setup_cfg(std::string_view text, Manifest& manifest);
Result<> parse_setup_py(std::string_view text, Manifest& manifest);
// Parses one PEP 508 requirement.
Result<Dependency> parse_requirement(std::string_view text, std::string_view scope);
// The scope for one of Python's extras or groups.
[[nodiscard]] std::string_view scope_of_group(std::string_view name);

Result<> parse_package_json(std::string_view text, Manifest& manifest);
Result<> parse_pnpm_workspace(std::string_view text, Manifest& manifest);
Result<> parse_pom(std::string_view text, Manifest& manifest);
Result<> parse_go_mod(std::string_view text, Manifest& manifest);

Result<> parse_gradle(std::string_view text, Manifest& manifest);
Result<> parse_cmake(std::string_view text, Manifest& manifest);
Result<> parse_meson(std::string_view text, Manifest& manifest);
Result<> parse_makefile(std::string_view text, Manifest& manifest);

// Returns all matches of `pattern`, which must be a constant. It is compiled on first use.
Result<std::vector<Pattern::Groups>> matches_of(const char* pattern, std::string_view text);

}  // namespace sandboxd::analysis
