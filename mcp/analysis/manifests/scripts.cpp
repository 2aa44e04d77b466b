// Gradle, CMake, Meson and Make. Their manifests are programs that must not be run, so regular
// expressions extract the literal values.

#include <algorithm>

#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

// Blanks the comments, and checks that the brackets pair up. `tokens` matches a comment as group 1,
// a string, or a round bracket.
Result<std::string> script_code(std::string_view text, const char* tokens) {
  std::string code(text);
  int depth = 0;
  for (const auto& token : TRY(matches_of(tokens, text))) {
    if (token[0] == "(") ++depth;
    if (token[0] == ")") --depth;
    if (!token[1].empty())
      std::fill_n(code.begin() + (token[1].data() - text.data()), token[1].size(), ' ');
  }
  if (depth != 0) return invalid("its brackets do not pair up");
  return code;
}

// Returns group 1 of the first match, or an empty string.
Result<std::string> first_capture(const char* pattern, std::string_view text) {
  const auto found = TRY(matches_of(pattern, text));
  return std::string(found.empty() ? "" : found[0][1]);
}

std::string gradle_scope_of(std::string_view configuration) {
  const std::string name = lowercase(configuration);
  if (name.contains("test")) return "test";
  if (name == "compileonly") return "provided";
  const bool builds = name == "classpath" || name == "annotationprocessor" || name == "kapt";
  return builds ? "build" : "runtime";
}

Result<> add_cmake_command(const std::string& command, std::string_view arguments,
                           Manifest& manifest) {
  manifest.keys.insert(command);
  const auto words = TRY(matches_of(R"([^\s"]++)", arguments));
  if (words.empty()) return {};
  const std::string first(words[0][0]);
  if (command == "project") manifest.name = first;
  if (command == "include") manifest.keys.insert("include." + first);
  if (command == "add_executable") manifest.entry_points.push_back({first});
  if (command == "find_package") {
    manifest.dependencies.push_back({first,
                                     TRY(first_capture(R"(^\s*+\S++\s++(\d\S*+))", arguments)),
                                     arguments.contains("REQUIRED") ? "runtime" : "optional"});
  } else if (command == "fetchcontent_declare") {
    manifest.dependencies.push_back(
        {first, TRY(first_capture(R"(GIT_TAG\s++"?([^\s"]++))", arguments)), "runtime"});
  } else if (command == "pkg_check_modules") {
    for (const auto& module :
         TRY(matches_of(R"(\s"?([a-z][\w.+-]*+)([<>=]++[\w.]++)?)", trim(arguments)))) {
      manifest.dependencies.push_back({std::string(module[1]), std::string(module[2]),
                                       arguments.contains("REQUIRED") ? "runtime" : "optional"});
    }
  }
  return {};
}

}  // namespace

Result<> parse_gradle(std::string_view text, Manifest& manifest) {
  const std::string code = TRY(script_code(
      text,
      R"((//.*+|/\*(?s:.*?)(?:\*/|\z))|("""|''')(?s:.*?)(?:\2|\z)|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|[()])"));
  for (const auto& value : TRY(matches_of(R"(\b(\w++)\h*+=\h*+["']([^"'\n]++))", code)))
    manifest.versions[cat("${", value[1], '}')] = value[2];
  for (
      const char* notation :
      {R"(\b(\w++)[\h(]++(?:\w*latform\()?["']([\w.-]++):([\w.-]++)(?::([^"'@:\s]++))?)",
       R"(\b(\w++)[\h(]++group\h*+[:=]\h*+["']([\w.-]++)["'],\s*+name\h*+[:=]\h*+["']([\w.-]++)["'](?:,\s*+version\h*+[:=]\h*+["']([^"'\s]++))?)"}) {
    for (const auto& found : TRY(matches_of(notation, code))) {
      std::string version(found[4]);
      if (version.starts_with('$') && !version.starts_with("${"))
        version = cat("${", version.substr(1), '}');
      manifest.dependencies.push_back(
          {cat(found[2], ':', found[3]), version, gradle_scope_of(found[1])});
    }
  }
  for (const auto& plugin : TRY(matches_of(
           R"(\bid[\h(]++["']([\w.-]++)["']\)?(?:\h++version[\h(]++["']([^"'\s]++))?)", code))) {
    manifest.keys.insert(cat("plugins.", plugin[1]));
    if (!plugin[2].empty())
      manifest.dependencies.push_back({std::string(plugin[1]), std::string(plugin[2]), "build"});
  }
  return {};
}

Result<> parse_cmake(std::string_view text, Manifest& manifest) {
  const std::string code = TRY(script_code(
      text,
      R"((#\[(=*+)\[(?s:.*?)(?:\]\2\]|\z)|#.*+)|\[(=*+)\[(?s:.*?)(?:\]\3\]|\z)|"(?:[^"\\]++|\\(?s:.))*+"?|\\.|[()])"));
  for (const auto& call : TRY(matches_of(R"((?m)^\h*+(\w++)\h*+\(([^()]*+))", code)))
    TRY(add_cmake_command(lowercase(call[1]), call[2], manifest));
  return {};
}

Result<> parse_meson(std::string_view text, Manifest& manifest) {
  const std::string code =
      TRY(script_code(text, R"((#.*+)|'''(?s:.*?)(?:'''|\z)|'(?:[^'\\\n]++|\\.)*+'?|[()])"));
  for (
      const auto& call : TRY(matches_of(
          R"((?<![\w.])(project|dependency|executable|test)\s*+\(\s*+(?:'([^'\n]*+)')?(?=([^()]*+)))",
          code))) {
    manifest.keys.emplace(call[1]);
    const std::string name(call[2]);
    if (call[1] == "project") manifest.name = name;
    if (call[1] == "executable" && !name.empty()) manifest.entry_points.push_back({name});
    if (call[1] != "dependency") continue;
    const bool optional = !TRY(matches_of(R"(\brequired\s*+:\s*+false)", call[3])).empty();
    manifest.dependencies.push_back(
        {name, TRY(first_capture(R"(\bversion\s*+:[\s[]*+'([^']*+))", call[3])),
         optional ? "optional" : "runtime"});
  }
  return {};
}

Result<> parse_makefile(std::string_view text, Manifest& manifest) {
  for (const auto& rule : TRY(matches_of(R"((?m)^(\w[\w .-]*+):(?!:?=))", text))) {
    for (const std::string_view target : split(rule[1], ' '))
      manifest.keys.insert(cat("targets.", target));
  }
  return {};
}

}  // namespace sandboxd::analysis
