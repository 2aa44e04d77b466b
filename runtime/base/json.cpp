#include "base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/encoding.h"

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

std::optional<std::int64_t> signed_value(const Json& value) {
  if (!value.is_number_integer() ||
      (value.is_number_unsigned() && !std::in_range<std::int64_t>(value.get<std::uint64_t>())))
    return std::nullopt;
  return value.get<std::int64_t>();
}

std::optional<std::uint64_t> unsigned_value(const Json& value) {
  if (!value.is_number_integer() || (!value.is_number_unsigned() && value.get<std::int64_t>() < 0))
    return std::nullopt;
  return value.get<std::uint64_t>();
}

void append_byte_string(std::string& json_text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  json_text += '"';
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      json_text += '\\';
      json_text += letter;
    } else if (byte < 0x20) {
      json_text += cat("\\u00", kDigits[byte >> 4U], kDigits[byte & 15U]);
    } else if (byte < 0x80) {
      json_text += letter;
    } else {
      append_utf8(json_text, byte);
    }
  }
  json_text += '"';
}

bool read_byte_string(const std::string& text, std::string& bytes) {
  if (std::ranges::all_of(text, isascii)) {
    bytes = text;
    return true;
  }
  auto decoded = encode_text(text, Encoding::latin1);
  if (decoded) bytes = std::move(*decoded);
  return decoded.has_value();
}

}  // namespace sandboxd
