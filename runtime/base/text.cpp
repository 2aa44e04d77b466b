#include "base/text.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace sandboxd {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  for (std::size_t column = 0; column < row.size(); ++column) row[column] = column;
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

// C0 and C1 controls, and the bidirectional overrides that reorder what a person reads.
bool is_control(std::string_view character) {
  if (character.size() == 1)
    return static_cast<unsigned char>(character[0]) < 0x20 || character[0] == 0x7f;
  // C1 controls, and the characters that are invisible or that reorder a line.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRanges{
      {{"\xc2\x80", "\xc2\x9f"},
       {"\xd8\x9c", "\xd8\x9c"},
       {"\xe2\x80\x8b", "\xe2\x80\x8b"},
       {"\xe2\x80\x8e", "\xe2\x80\x8f"},
       {"\xe2\x80\xa8", "\xe2\x80\xae"},  // NOLINT(misc-misleading-bidirectional): they are escapes
       {"\xe2\x81\xa0", "\xe2\x81\xa9"},
       {"\xf3\xa0\x80\x80", "\xf3\xa0\x81\xbf"}}};
  return std::ranges::any_of(kRanges, [&](const auto& range) {
    return character >= range.first && character <= range.second;
  });
}

}  // namespace

void append(std::string& text, double number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

bool replace_all(std::string& text, std::string_view from, std::string_view to) {
  bool was_found = false;
  std::size_t start = 0;
  // On text that often has the first letter, memmem is several times as fast as find.
  while (const void* found =
             memmem(text.data() + start, text.size() - start, from.data(), from.size())) {
    const auto at = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    text.replace(at, from.size(), to);
    start = at + to.size();
    was_found = true;
  }
  return was_found;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : "s");
}

std::size_t utf8_character_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (text.size() < length) return 0;
  char32_t code_point = lead & (0xffU >> (length + 1));
  for (std::size_t index = 1; index < length; ++index) {
    const auto byte = static_cast<unsigned char>(text[index]);
    if ((byte & 0xc0U) != 0x80) return 0;
    code_point = code_point << 6U | (byte & 0x3fU);
  }
  const bool overlong =
      (length == 3 && code_point < 0x800) || (length == 4 && code_point < 0x10000);
  const bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
  return overlong || surrogate || code_point > 0x10ffff ? 0 : length;
}

bool is_utf8(std::string_view text) {
  while (const std::size_t length = utf8_character_length(text)) text.remove_prefix(length);
  return text.empty();
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  unsigned trailing = 1U + (code_point >= 0x800 ? 1U : 0U) + (code_point >= 0x10000 ? 1U : 0U);
  text += static_cast<char>(0xff80U >> trailing | code_point >> (6 * trailing));
  while (trailing-- > 0) text += static_cast<char>(0x80U | (code_point >> (6 * trailing) & 0x3fU));
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = utf8_character_length(bytes);
    text += length > 0 ? bytes.substr(0, length) : "\xef\xbf\xbd";
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string printable(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = utf8_character_length(bytes);
    const std::string_view character = bytes.substr(0, std::max<std::size_t>(length, 1));
    if (length > 0 && !is_control(character)) {
      text += character;
    } else {
      for (const char letter : character) {
        const auto byte = static_cast<unsigned char>(letter);
        text += cat("\\x", kDigits[byte >> 4U], kDigits[byte & 15U]);
      }
    }
    bytes.remove_prefix(character.size());
  }
  return text;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates,
                    std::string fallback) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return fallback;
  std::size_t best = std::max<std::size_t>(2, word.size() / 3) + 1;
  const std::string lower = lowercase(word);
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(lower, lowercase(candidate));
    if (distance < best) {
      best = distance;
      fallback = cat("did you mean '", candidate, "'?");
    }
  }
  return fallback;
}

std::string omission_marker(std::uint64_t bytes) {
  return cat("\n[... ", bytes, " bytes left out ...]\n");
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_./-").contains(letter);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string truncate_middle(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  const auto character_start = [&](std::size_t offset) {
    for (int step = 0; step < 3 && offset > 0 && offset < text.size() &&
                       (static_cast<unsigned char>(text[offset]) & 0xc0U) == 0x80;
         ++step)
      --offset;
    return offset;
  };
  // Keep more of the end, because the most important output usually comes last.
  const std::size_t head = character_start(most / 4);
  const std::size_t tail = character_start(text.size() - (most - (most / 4)));
  return cat(text.substr(0, head), omission_marker(tail - head), text.substr(tail));
}

}  // namespace sandboxd
