// A tool is declared once. Its schema, the checking of its arguments and its reference page all
// come from this.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "base/json.h"

namespace sandboxd::mcp {

// The most JSON values allowed in one message, or in one argument that is sent as a JSON string.
inline constexpr std::size_t kMostValues = 20'000;

enum class ParameterType : std::uint8_t { string, integer, number, boolean, strings, objects };

struct Parameter {
  std::string name;
  ParameterType type = ParameterType::string;
  std::string description;
  bool required = false;
  std::vector<std::string> choices;
  // Other names, which are accepted but not listed in the schema.
  std::vector<std::string> aliases;
  // For type `objects`: the members of each element.
  std::vector<Parameter> members;
  // An unlisted one is accepted, but is not in the schema.
  bool is_listed = true;
};

struct Question {
  std::string text;
  // The label of the checkbox that the user ticks.
  std::string label;
  // Identifies exactly what the user agrees to. An answer is valid only for this subject.
  std::string subject;
  // If set, it is called every few seconds, and the question is withdrawn once it gives false.
  std::function<bool()> still_stands;
};

// After `pending`, the handler's result is dropped, and the client repeats the call with the
// answer.
enum class Consent : std::uint8_t { given, refused, dismissed, cannot_ask, pending };

// A handler's interface to the client during one call.
struct Call {
  // Validated and converted, with aliases resolved. Absent arguments are left out.
  Json arguments;
  std::string client_name;
  // Readable once the client has cancelled the call.
  int cancellation = -1;
  std::function<void(const std::string& message)> report_progress =
      [](const std::string& /*message*/) {};
  std::function<Consent(const Question&)> ask_person;
  // The client is repeating a call whose question was pending.
  bool is_retry = false;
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
  // Extra members for the result's "error" object. They override those taken from `error`.
  Json error_details = Json::object();
  // A long failure is sent as text alone, since some clients give their model both forms of one.
  bool is_concise = false;
};

struct Tool {
  std::string name;
  std::string toolset;
  std::string description;
  std::vector<Parameter> parameters;
  std::vector<std::string> aliases;
  bool read_only = false;
  // The tool can change or delete something outside the sandbox, or something the user wanted kept.
  bool destructive = false;
  bool is_for_admins = false;
  std::function<Result<ToolResult>(Call&)> handler;
  // The tool can reach other machines, or the host's services.
  bool open_world = false;
  // An unlisted tool can still be called.
  bool is_listed = true;
};

[[nodiscard]] std::string_view type_name(ErrorKind kind);
// The tool's entry in tools/list.
[[nodiscard]] Json describe(const Tool& tool);
[[nodiscard]] Json describe(const ResourceLink& link);
// Validates and converts arguments. It is lenient, because clients send numbers, booleans and lists
// as strings, and null for omitted arguments.
Result<Json> check_arguments(const std::vector<Parameter>& parameters, const Json& given);
// The result of tools/call. Protocol versions before 2025-06-18 have no resource links.
[[nodiscard]] Json to_call_result(Result<ToolResult> outcome, bool with_links = false);

}  // namespace sandboxd::mcp
