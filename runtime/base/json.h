// Converts between JSON text and nlohmann's trees. Include <nlohmann/json.hpp> to use the trees.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "base/error.h"

namespace sandboxd {

using Json = nlohmann::json;

inline constexpr int kDeepestJson = 64;

// Parses strict JSON, nested at most kDeepestJson deep. A tree can be thirty times the size of its
// text, so `most_values` limits the number of values.
Result<Json> parse_json(std::string_view text, std::size_t most_values = SIZE_MAX);
// Never fails: invalid UTF-8 in strings becomes U+FFFD.
[[nodiscard]] std::string dump_json(const Json& value, int indent = -1);

// The member with this name, or null if there is none or `object` is no object.
[[nodiscard]] const Json& member(const Json& object, const char* name);
// The string member with this name, or "" if it is missing or not a string.
[[nodiscard]] std::string text_member(const Json& object, const char* name);

// These return nullopt unless the value is an integer that fits the type.
[[nodiscard]] std::optional<std::int64_t> signed_value(const Json& value);
[[nodiscard]] std::optional<std::uint64_t> unsigned_value(const Json& value);

// Paths and arguments need not be UTF-8, so these two carry one byte in each code point of a JSON
// string. Reading fails on a code point above 255.
void append_byte_string(std::string& json_text, std::string_view bytes);
[[nodiscard]] bool read_byte_string(const std::string& text, std::string& bytes);

}  // namespace sandboxd
