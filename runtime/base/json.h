// The edge between JSON text and nlohmann's trees. Include <nlohmann/json.hpp> to use the trees.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/error.h"

namespace sandboxd {

using Json = nlohmann::json;

inline constexpr int kDeepestJson = 64;

// Strict JSON, nested at most kDeepestJson deep. A tree can be thirty times the size of its text,
// which `most_values` bounds.
Result<Json> parse_json(std::string_view text, std::size_t most_values = SIZE_MAX);
// Never fails: invalid UTF-8 in strings becomes U+FFFD.
[[nodiscard]] std::string dump_json(const Json& value, int indent = -1);

// The member with this name, or null if there is none or `object` is no object.
[[nodiscard]] const Json& member(const Json& object, const char* name);
// Empty if it is not a string.
[[nodiscard]] std::string text_member(const Json& object, const char* name);

}  // namespace sandboxd
