#include "base/json.h"

#include <nlohmann/json.hpp>

namespace sandboxd {
namespace {

// Checked on the text, so that a hostile message is refused before any tree is built.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++index;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kDeepestJson) return true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (nests_too_deeply(text)) {
    return invalid(cat("JSON is nested more than ", kDeepestJson, " levels deep"));
  }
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
