#include "mcp/protocol/json_rpc.h"
#include "mcp/tools/call_result.h"
#include "mcp/tools/job_result.h"
#include "mcp/tools/python_link.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

Result<ToolResult> perform(const PythonLink& python, const Call& call, std::string_view function,
                           Json arguments, std::string summary = {}) {
  return without_streams(python.in_helper(
      call,
      {cat("artifact_tools.", function), std::move(arguments), {.summary = std::move(summary)}}));
}

Result<Json> data_of(ToolResult result) {
  if (!result.error) return std::move(result.data);
  const Json& details = result.error_details;
  if (details.empty()) return fail(*result.error);
  return fail(
      member(details, "type") == "NotFoundError" ? ErrorKind::not_found : ErrorKind::execution,
      text_member(details, "message"), text_member(details, "hint"));
}

Result<ResourcePage> list_resources(const PythonLink& python, const Call& call,
                                    const std::string& cursor) {
  const auto offset = parse_number<std::uint32_t>(cursor.empty() ? "0" : cursor);
  if (!offset) return invalid("there is no such cursor");
  ToolResult listed = TRY(perform(python, call, "list_artifacts", {{"offset", *offset}}));
  // Without Python there are no artifacts. Return an empty list, since merely listing should not
  // fail.
  if (listed.error && listed.error_details.empty()) return ResourcePage{};
  ResourcePage page{.resources = std::move(listed.links)};
  const Json data = TRY(data_of(std::move(listed)));
  if (const Json& next = member(data, "next_offset"); next.is_number())
    page.next_cursor = dump_json(next);
  return page;
}

// artifact://WORKSPACE/ARTIFACT[/VERSION]
Result<ResourceContent> read_resource(const PythonLink& python, Call& call, std::string_view uri) {
  const auto parts =
      split(uri.starts_with(kArtifactScheme) ? uri.substr(kArtifactScheme.size()) : "", '/');
  const auto version = parts.size() == 3 ? parse_number<std::uint32_t>(parts[2]) : std::nullopt;
  if (parts.size() != 2 && !version) return fail(ErrorKind::not_found, "there is no such resource");
  call.arguments = {{"workspace_id", parts[0]}};
  Json arguments{{"artifact_id", parts[1]}};
  if (version) arguments["version"] = *version;
  const Json data = TRY(data_of(TRY(python.in_helper(call, {.name = "artifact_tools.read_whole",
                                                            .arguments = std::move(arguments),
                                                            .largest_answer = 9 * kMiB}))));
  return ResourceContent{text_member(data, "mime_type"), text_member(data, "content"),
                         member(data, "encoding") == "base64"};
}

}  // namespace

Resources artifact_resources(const PythonLink& python) {
  return {
      .uri_template = {cat(kArtifactScheme, "{workspace_id}/{artifact_id}/{version}"), "artifact"},
      .list = [&python](Call& call,
                        const std::string& cursor) { return list_resources(python, call, cursor); },
      .read = [&python](Call& call,
                        const std::string& uri) { return read_resource(python, call, uri); }};
}

void add_artifact_tools(Tools& tools, const PythonLink& python) {
  using enum ParameterType;
  const std::vector<std::string> categories{"images",    "videos", "plots", "data", "code",
                                            "documents", "audio",  "manim", "other"};
  const auto add = [&](Tool tool, const char* function, const Json& defaults = Json::object()) {
    tool.toolset = "artifacts";
    tool.parameters.push_back(workspace_parameter());
    tool.read_only = !tool.destructive;
    tool.handler = [&python, function, defaults,
                    summary = tool.destructive ? tool.name : ""](Call& call) {
      Json arguments = defaults;
      arguments.update(call.arguments);
      if (arguments.contains("type")) arguments["category"] = arguments["type"];
      return perform(python, call, function, std::move(arguments), summary);
    };
    tools.push_back(std::move(tool));
  };
  add({.name = "list_artifacts",
       .description = "Lists the files that Python cells have made or changed, and their figures "
                      "and animations, newest first.",
       .parameters = {{"category",
                       string,
                       "Only these. 'plots' are captured figures.",
                       false,
                       categories,
                       {"artifact_type"}},
                      {"offset", integer, "Artifacts to skip: the last result's next_offset."}}},
      "list_artifacts");
  add({.name = "read_artifact",
       .description = "Reads an artifact, about 20K at a time. A picture comes back as an image, "
                      "and another binary file as base64. The user gets it as a file with: "
                      "sandbox-ctl cp WORKSPACE_ID:STORED_PATH DEST",
       .parameters = {{"artifact_id", string, "The artifact.", true},
                      {"version", integer, "By default the latest."},
                      {"offset", integer, "Bytes to skip: the last result's next_offset."}}},
      "read_page");
  add({.name = "get_artifact_report",
       .description = "Counts the artifacts and their bytes, by category."},
      "report");
  add({.name = "categorize_artifacts", .description = "Lists the artifacts, grouped by category."},
      "categorize");
  add({.name = "cleanup_artifacts",
       .description =
           "Removes all artifacts, with the files that cells made for them. It leaves code, the "
           "project's own files, and whatever has been edited, applied or added to git since.",
       .destructive = true},
      "clean");
  add({.name = "cleanup_artifacts_by_type",
       .description = "As cleanup_artifacts, for one category.",
       .parameters =
           {{"type", string, "The category.", true, categories, {"artifact_type", "category"}}},
       .destructive = true},
      "clean");
  add({.name = "cleanup_temp_artifacts",
       .description = "As cleanup_artifacts, for those that have not changed for a while.",
       .parameters = {{"max_age_hours", number, "Keep those that are younger; 24 by default."}},
       .destructive = true},
      "clean", {{"max_age_hours", 24}});
}

}  // namespace sandboxd::mcp
