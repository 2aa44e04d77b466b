// A tool is declared once. Its schema, the checking of its arguments and its reference page all
// come from this.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "base/json.h"

namespace sandboxd::mcp {

// In one message, or one argument that is sent as text.
inline constexpr std::size_t kMostValues = 20'000;

enum class ParameterType : std::uint8_t { string, integer, number, boolean, strings, objects };

struct Parameter {
  std::string name;
  ParameterType type = ParameterType::string;
  std::string description;
  bool required = false;
  std::vector<std::string> choices;
  // Other spellings, which are accepted and not listed.
  std::vector<std::string> aliases;
  // Of each element, for `objects`.
  std::vector<Parameter> members;
};

struct Question {
  std::string text;
  // Of the box that the person ticks.
  std::string label;
  // Names exactly what is agreed to. An answer counts for no other subject.
  std::string subject;
};

// After `pending`, the handler's result is dropped, and the client repeats the call with the
// answer.
enum class Consent : std::uint8_t { given, refused, dismissed, cannot_ask, pending };

// What a handler can know of, and say to, the client during one call.
struct Call {
  // Checked and converted, under their main names. Absent ones are left out.
  Json arguments;
  std::string client_name;
  // Readable once the client has cancelled the call.
  int cancellation = -1;
  std::function<void(const std::string& message)> report_progress =
      [](const std::string& /*message*/) {};
  std::function<Consent(const Question&)> ask_person;
};

struct Image {
  std::string mime_type;
  std::string base64;
};

struct ResourceLink {
  std::string uri;
  std::string name;
  std::string mime_type;
};

struct ToolResult {
  // An object. The protocol adds `success` and `error`.
  Json data = Json::object();
  std::optional<Error> error;
  std::vector<Image> images;
  std::vector<ResourceLink> links;
  // Members of `error` beside, or in the place of, those that it gives.
  Json error_details = Json::object();
};

struct Tool {
  std::string name;
  std::string toolset;
  std::string description;
  std::vector<Parameter> parameters;
  std::vector<std::string> aliases;
  bool read_only = false;
  // It can change or lose something outside the sandbox, or that a person wanted kept.
  bool destructive = false;
  bool is_for_admins = false;
  std::function<Result<ToolResult>(Call&)> handler;
  // It can reach other machines, or the host's services.
  bool open_world = false;
};

[[nodiscard]] std::string_view type_name(ErrorKind kind);
// The tool's entry in tools/list.
[[nodiscard]] Json describe(const Tool& tool);
[[nodiscard]] Json describe(const ResourceLink& link);
// Clients send numbers, booleans and lists as strings, and null for what they leave out.
Result<Json> check_arguments(const std::vector<Parameter>& parameters, const Json& given);
// The result of tools/call. Clients before 2025-06-18 know no links.
[[nodiscard]] Json to_call_result(Result<ToolResult> outcome, bool with_links = false);

}  // namespace sandboxd::mcp
