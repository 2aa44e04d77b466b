#include <pugixml.hpp>

#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

std::string xml_text(pugi::xml_node parent, const char* name) { return parent.child_value(name); }

std::string coordinates_of(pugi::xml_node artifact) {
  return cat(xml_text(artifact, "groupId"), ':', xml_text(artifact, "artifactId"));
}

std::string maven_scope_of(pugi::xml_node dependency) {
  if (xml_text(dependency, "optional") == "true") return "optional";
  const std::string scope = xml_text(dependency, "scope");
  return scope.empty() || scope == "compile" ? "runtime" : scope;
}

}  // namespace

Result<> parse_pom(std::string_view text, Manifest& manifest) {
  // pugixml does not recurse or expand entities, so a hostile document cannot exhaust the stack or
  // memory that way.
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
  if (!parsed)
    return invalid(cat("invalid XML at byte ", parsed.offset, ": ", parsed.description()));
  const pugi::xml_node project = document.child("project");
  if (!project) return invalid("it has no <project>");
  manifest.name = xml_text(project, "artifactId");
  if (const std::string version = xml_text(project, "version"); !version.empty())
    manifest.versions["${project.version}"] = version;
  for (const pugi::xml_node property : project.child("properties"))
    manifest.versions[cat("${", property.name(), '}')] = property.child_value();
  for (const pugi::xml_node managed : project.child("dependencyManagement").child("dependencies"))
    manifest.versions[coordinates_of(managed)] = xml_text(managed, "version");
  if (const pugi::xml_node parent = project.child("parent"))
    manifest.dependencies.push_back(
        {coordinates_of(parent), xml_text(parent, "version"), "parent"});
  for (const pugi::xml_node needed : project.child("dependencies").children("dependency")) {
    manifest.dependencies.push_back(
        {coordinates_of(needed), xml_text(needed, "version"), maven_scope_of(needed)});
  }
  for (const pugi::xml_node module : project.child("modules").children("module"))
    manifest.members.emplace_back(module.child_value());
  for (const pugi::xml_node plugin : project.child("build").child("plugins"))
    manifest.keys.insert("plugins." + xml_text(plugin, "artifactId"));
  return {};
}

}  // namespace sandboxd::analysis
