#include <algorithm>
#include <cmath>

#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kLongestQuote = 60;

Failure expected(std::string_view what, const Json& found) {
  return invalid(
      cat("expected ", what, ", found ", to_valid_utf8(dump_json(found).substr(0, kLongestQuote))));
}

// Decodes a value that the client sent as a string of JSON. Other values are returned unchanged.
Json unquoted(const Json& value) {
  if (!value.is_string()) return value;
  return parse_json(value.get_ref<const std::string&>(), kMostValues).value_or(value);
}

Result<Json> to_string(const Parameter& parameter, const Json& value) {
  if (value.is_structured()) return expected("a string", value);
  Json text = value.is_string() ? value : Json(dump_json(value));
  const auto& choices = parameter.choices;
  if (choices.empty() || std::ranges::count(choices, text.get_ref<const std::string&>()) > 0)
    return text;
  return expected("one of " + join(choices, ", "), value);
}

Result<Json> to_number(const Parameter& parameter, const Json& value) {
  const bool whole = parameter.type == ParameterType::integer;
  const Json parsed = unquoted(value);
  const double number = parsed.is_number() ? parsed.get<double>() : -1;
  // No tool takes a negative number.
  if (number < 0 || number > 0x1p53 || (whole && number != std::floor(number))) {
    return expected(whole ? "a whole number, 0 or more" : "a number, 0 or more", value);
  }
  return whole ? Json(static_cast<std::uint64_t>(number)) : Json(number);
}

Result<Json> to_boolean(const Json& value) {
  const std::string text =
      value.is_string() ? lowercase(value.get_ref<const std::string&>()) : dump_json(value);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  return expected("true or false", value);
}

Result<Json> to_list(const Parameter& parameter, const Json& value) {
  const bool of_strings = parameter.type == ParameterType::strings;
  Json given = unquoted(value);
  if (!given.is_array()) given = Json::array({of_strings ? value : given});
  Json list = Json::array();
  for (const Json& element : given) {
    list.push_back(TRY(in_context(
        of_strings ? to_string(parameter, element) : check_arguments(parameter.members, element),
        "item ", list.size() + 1)));
  }
  return list;
}

Result<Json> convert(const Parameter& parameter, const Json& value) {
  switch (parameter.type) {
    case ParameterType::string: return to_string(parameter, value);
    case ParameterType::integer:
    case ParameterType::number: return to_number(parameter, value);
    case ParameterType::boolean: return to_boolean(value);
    case ParameterType::strings:
    case ParameterType::objects: break;
  }
  return to_list(parameter, value);
}

Failure unknown_argument(const std::vector<Parameter>& parameters, const std::string& name) {
  std::vector<std::string_view> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return invalid(
      cat("unknown argument '", name.substr(0, kLongestQuote), "'"),
      suggest(name, names,
              names.empty() ? "it takes none" : "the arguments are " + join(names, ", ")));
}

}  // namespace

Result<Json> check_arguments(const std::vector<Parameter>& parameters, const Json& given) {
  const Json object = given.is_null() ? Json::object() : unquoted(given);
  if (!object.is_object()) return expected("an object of arguments", given);
  Json checked = Json::object();
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    const auto parameter = std::ranges::find_if(parameters, [&](const Parameter& candidate) {
      return candidate.name == name || std::ranges::count(candidate.aliases, name) > 0;
    });
    if (parameter == parameters.end()) return unknown_argument(parameters, name);
    if (checked.contains(parameter->name))
      return invalid(cat(parameter->name, " is given twice, once as an alias"));
    checked[parameter->name] = TRY(in_context(convert(*parameter, value), name));
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.required && !checked.contains(parameter.name)) {
      return invalid(cat("the argument '", parameter.name, "' is missing"), parameter.description);
    }
  }
  return checked;
}

}  // namespace sandboxd::mcp
