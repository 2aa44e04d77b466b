#include "mcp/protocol/tool.h"

#include <algorithm>

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostLinks = 20;
constexpr std::size_t kLongestRepeatedFailure = 16 * kKiB;

Json object_schema(const std::vector<Parameter>& parameters);

Json schema_of(const Parameter& parameter) {
  constexpr std::array kTypes{"string", "integer", "number", "boolean", "array", "array"};
  Json schema{{"type", kTypes.at(std::to_underlying(parameter.type))}};
  if (!parameter.description.empty()) schema["description"] = parameter.description;
  if (!parameter.choices.empty()) schema["enum"] = parameter.choices;
  if (parameter.type == ParameterType::strings) schema["items"] = {{"type", "string"}};
  if (parameter.type == ParameterType::objects) schema["items"] = object_schema(parameter.members);
  return schema;
}

Json object_schema(const std::vector<Parameter>& parameters) {
  Json schema{{"type", "object"}, {"properties", Json::object()}};
  for (const Parameter& parameter : parameters) {
    if (parameter.is_listed) schema["properties"][parameter.name] = schema_of(parameter);
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

}  // namespace

std::string_view type_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return "InvalidArgumentError";
    case ErrorKind::not_found: return "NotFoundError";
    case ErrorKind::conflict: return "ConflictError";
    case ErrorKind::security: return "SecurityViolationError";
    case ErrorKind::resource_limit: return "ResourceLimitError";
    case ErrorKind::file_system: return "FileSystemAccessError";
    case ErrorKind::sandbox_setup: return "ContainerCreationError";
    case ErrorKind::timeout: return "CommandTimeoutError";
    case ErrorKind::execution:
    case ErrorKind::disconnected: break;
  }
  return "CommandExecutionError";
}

Json describe(const Tool& tool) {
  return {{"name", tool.name},
          {"description", tool.description},
          {"inputSchema", object_schema(tool.parameters)},
          {"annotations",
           {{"readOnlyHint", tool.read_only},
            {"destructiveHint", tool.destructive},
            {"openWorldHint", tool.open_world}}}};
}

Json describe(const ResourceLink& link) {
  return {{"uri", link.uri}, {"name", link.name}, {"mimeType", link.mime_type}};
}

Json to_call_result(Result<ToolResult> outcome, bool with_links) {
  ToolResult result = outcome ? std::move(*outcome) : ToolResult{.error = outcome.error()};
  result.data["success"] = !result.error;
  if (result.error) {
    result.data["error"] = {{"type", type_name(result.error->kind)},
                            {"message", shortened(result.error->message)},
                            {"hint", shortened(result.error->remedy)}};
    if (result.is_concise && result.error->remedy.empty()) result.data["error"].erase("hint");
    result.data["error"].update(result.error_details);
  }
  // Some clients read only the first text block, and others only structuredContent.
  Json reply{{"isError", result.error.has_value()}};
  std::string text = dump_json(result.data);
  const bool is_text_only =
      result.is_concise && result.error && text.size() > kLongestRepeatedFailure;
  reply["content"].push_back({{"type", "text"}, {"text", std::move(text)}});
  for (Image& image : result.images) {
    reply["content"].push_back(
        {{"type", "image"}, {"mimeType", image.mime_type}, {"data", std::move(image.base64)}});
  }
  for (const ResourceLink& link :
       std::span(result.links).first(with_links ? std::min(result.links.size(), kMostLinks) : 0)) {
    reply["content"].push_back(describe(link));
    reply["content"].back()["type"] = "resource_link";
  }
  // Clients that read only structuredContent would not show the images.
  if (result.images.empty() && !is_text_only) reply["structuredContent"] = std::move(result.data);
  return reply;
}

}  // namespace sandboxd::mcp
