// What tools of every family do alike.
#pragma once

#include "base/units.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

inline constexpr std::chrono::seconds kDefaultTimeout{600};
// The TypeScript clients give up after 60 s, whatever progress they hear of.
inline constexpr std::chrono::seconds kLongestWait{45};
// Long enough to show a start-up error, or the answer to a line of input.
inline constexpr Millis kGlance{200};

[[nodiscard]] Millis seconds_argument(const Json& arguments, const char* name, Millis fallback);
Result<std::optional<Millis>> timeout_argument(const Json& arguments);
[[nodiscard]] Parameter workspace_parameter();

// How many of a list's first elements fit in so many bytes of JSON.
[[nodiscard]] std::size_t how_many_fit(const Json& list, std::size_t budget);

}  // namespace sandboxd::mcp
