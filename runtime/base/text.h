#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

inline void append(std::string& text, std::string_view piece) { text += piece; }
inline void append(std::string& text, char piece) { text += piece; }
void append(std::string& text, double number);
void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

template <class... Pieces>
[[nodiscard]] std::string cat(const Pieces&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

template <class Range>
[[nodiscard]] std::string join(const Range& pieces, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!first) text += separator;
    append(text, piece);
    first = false;
  }
  return text;
}

// The whole of `text` as a number, or nothing.
template <class Number>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// Empty pieces are dropped.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lowercase(std::string_view text);
// `from` must not be empty. Returns whether it was found.
bool replace_all(std::string& text, std::string_view from, std::string_view to);
// The marker line that replaces omitted bytes.
[[nodiscard]] std::string omission_marker(std::uint64_t bytes);
// Quoted for a POSIX shell, if it needs that.
[[nodiscard]] std::string shell_word(std::string_view text);
// Truncates text longer than `most` to its start and end, with the count of omitted bytes between.
[[nodiscard]] std::string truncate_middle(std::string_view text, std::size_t most);
// "1 file", "2 files".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

// The length of the well-formed UTF-8 character that starts `text`, or 0.
[[nodiscard]] std::size_t utf8_character_length(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code_point);
// Replaces each byte that is not part of a character with U+FFFD.
[[nodiscard]] std::string to_valid_utf8(std::string_view bytes);
// Escapes control characters and invalid bytes, so that untrusted text cannot control a terminal.
[[nodiscard]] std::string printable(std::string_view bytes);

// "did you mean 'x'?" for a close candidate, otherwise `fallback`.
[[nodiscard]] std::string suggest(std::string_view word,
                                  std::span<const std::string_view> candidates,
                                  std::string fallback);

}  // namespace sandboxd
