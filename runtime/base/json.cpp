#include "base/json.h"

#include <nlohmann/json.hpp>

namespace sandboxd {
namespace {

// Checked on the text, so that a hostile message is refused before any tree is built.
Result<> check_shape(std::string_view text, std::size_t most_values) {
  std::size_t values = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++index;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kDeepestJson)
        return invalid(cat("JSON is nested more than ", kDeepestJson, " levels deep"));
      ++values;
    } else if (letter == ',') {
      ++values;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  if (values > most_values) return invalid(cat("JSON has more than ", most_values, " values"));
  return {};
}

}  // namespace

Result<Json> parse_json(std::string_view text, std::size_t most_values) {
  TRY(check_shape(text, most_values));
  // The parser would take a NUL for the end of the text.
  if (text.contains('\0')) return invalid("invalid JSON: it has a NUL byte");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongestQuote = 200;
    const std::string_view reason = error.what();
    return invalid(cat("invalid JSON: ", reason.substr(reason.find(']') + 2, kLongestQuote)));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string text_member(const Json& object, const char* name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace sandboxd
