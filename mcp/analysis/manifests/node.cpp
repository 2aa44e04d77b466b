#include <nlohmann/json.hpp>

#include "base/json.h"
#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

// Returns an empty string if the value is not a string.
std::string json_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

std::map<std::string, std::string> json_texts(const Json& object) {
  std::map<std::string, std::string> texts;
  if (!object.is_object()) return texts;
  for (const auto& [key, value] : object.items()) texts.emplace(key, json_text(value));
  return texts;
}

}  // namespace

Result<> parse_package_json(std::string_view text, Manifest& manifest) {
  const Json top = TRY(parse_json(text));
  if (!top.is_object()) return invalid("it is not a JSON object");
  manifest.name = text_member(top, "name");
  for (const auto& [key, value] : json_texts(top)) manifest.keys.insert(key);
  if (const std::string tool = text_member(top, "packageManager"); !tool.empty())
    manifest.keys.insert("packageManager." + tool.substr(0, tool.find('@')));
  for (const auto& [section, scope] : {std::pair{"dependencies", "runtime"},
                                       {"devDependencies", "dev"},
                                       {"peerDependencies", "peer"},
                                       {"optionalDependencies", "optional"}}) {
    for (const auto& [name, version] : json_texts(member(top, section)))
      manifest.dependencies.push_back({name, version, scope});
  }
  for (const auto& [name, script] : json_texts(member(top, "scripts"))) {
    // `npm init` writes a test script that only fails.
    if (!script.contains("no test specified")) manifest.keys.insert("scripts." + name);
    if (name == "start") manifest.entry_points.push_back({name, script});
  }
  for (const char* key : {"main", "bin"}) {
    const Json& target = member(top, key);
    if (target.is_string()) manifest.entry_points.push_back({key, json_text(target)});
    for (const auto& [name, file] : json_texts(target))
      manifest.entry_points.push_back({name, file});
  }
  const Json& workspaces = member(top, "workspaces");
  for (const Json& folder : workspaces.is_object() ? member(workspaces, "packages") : workspaces)
    manifest.members.push_back(json_text(folder));
  return {};
}

Result<> parse_pnpm_workspace(std::string_view text, Manifest& manifest) {
  for (const auto& list :
       TRY(matches_of(R"((?m)^packages:((?:.*+\n?)(?:[-\s#].*+\n?)*+))", text))) {
    for (const auto& item :
         TRY(matches_of(R"((?m)(?:^\h*+-|[[,])\h*+["']?([^]\s"',#]++))", list[1])))
      manifest.members.emplace_back(item[1]);
    manifest.keys.insert("workspaces");
  }
  return {};
}

}  // namespace sandboxd::analysis
