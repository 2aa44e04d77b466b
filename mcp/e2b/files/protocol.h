// How the front calls its file helper: `sandbox-e2b-files OPERATION JSON`. The helper writes the
// body of the response to stdout. After a failure it exits with 1, and stderr has a JSON object
// with `message`, `remedy` and `errno`.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxd::e2b::files {

inline constexpr const char* kProgramName = "sandbox-e2b-files";

// These take the message of the Connect call that has the same name.
inline constexpr std::array<std::string_view, 5> kCalls{"Stat", "ListDir", "MakeDir", "Move",
                                                        "Remove"};
// It takes a `path`.
inline constexpr const char* kRead = "read";
// It takes a request's `path`, content `type` and `encoding`, and reads the body from stdin.
inline constexpr const char* kWrite = "write";
// It writes an empty line once it watches, waits for the end of stdin, and then writes an event a
// line.
inline constexpr const char* kWatch = "watch";

// A body comes in pieces, each after its length, and ends with an empty one. So one that was cut
// off is never taken for a whole file.
[[nodiscard]] inline std::string framed(std::string_view piece) {
  const auto size = static_cast<std::uint32_t>(piece.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(piece);
}

}  // namespace sandboxd::e2b::files
