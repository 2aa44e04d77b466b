#include "egress/mediation/redactor.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "base/text.h"

namespace sandboxd {
namespace {

// Only this many letters of a secret decide whether bytes are held back. If all of them did, a
// workload could have its guesses echoed, and learn the secret letter by letter from the delays.
constexpr std::size_t kLettersCompared = 3;

bool is_token_letter(char letter) {
  return isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("+/=_.~%-").contains(letter);
}

bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' '; }

// The letters that depend on `text` alone, when `offset` other bytes come before it.
std::string base64_within(const std::string& text, std::size_t offset) {
  const std::size_t first = ((offset * 8) + 5) / 6;
  const std::size_t end = (offset + text.size()) * 8 / 6;
  return to_base64(std::string(offset, '\0') + text).substr(first, end - first);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += isalnum(byte) != 0 || kept.contains(letter)
                   ? cat(letter)
                   : cat('%', kDigits[byte / 16], kDigits[byte % 16]);
  }
  return encoded;
}

std::string with_backslashes(std::string_view text, std::string_view escaped) {
  std::string result;
  for (const char letter : text) result += cat(escaped.contains(letter) ? "\\" : "", letter);
  return result;
}

}  // namespace

void Redactor::add(const std::string& value, const std::string& placeholder) {
  for (std::size_t offset = 0; offset < 3; ++offset)
    add_exact(base64_within(value, offset), base64_within(placeholder, offset));
  for (const std::string& form :
       {value, percent_encoded(value, "-._~"), percent_encoded(value, "-._~/"),
        with_backslashes(value, "\"\\"), with_backslashes(value, "\"\\/")})
    add_exact(form, placeholder);
}

void Redactor::add_exact(std::string value, std::string placeholder) {
  if (value.empty() || std::ranges::count(replacements_, value, &Replacement::value) > 0) return;
  placeholder.resize(value.size(), '_');
  const bool is_token = std::ranges::all_of(value, is_token_letter);
  const auto shorter = std::ranges::find_if(
      replacements_, [&](const Replacement& other) { return other.value.size() < value.size(); });
  replacements_.insert(shorter, {std::move(value), std::move(placeholder), is_token});
}

std::string Redactor::redact(std::string text) const {
  for (const Replacement& each : replacements_) replace_all(text, each.value, each.placeholder);
  return text;
}

std::size_t Redactor::undecided_size(const Replacement& replacement) const {
  const std::string_view start = std::string_view(replacement.value).substr(0, kLettersCompared);
  std::size_t undecided = 0;
  for (std::size_t size = 1; size < replacement.value.size() && size <= held_.size(); ++size) {
    const std::string_view end = std::string_view(held_).substr(held_.size() - size);
    if (replacement.is_token ? !is_token_letter(end.front()) : is_control(end.front())) break;
    if (start.starts_with(end.substr(0, kLettersCompared))) undecided = size;
  }
  return undecided;
}

std::string Redactor::feed(std::string_view bytes) {
  held_ = redact(std::move(held_.append(bytes)));
  std::size_t undecided = 0;
  for (const Replacement& each : replacements_)
    undecided = std::max(undecided, undecided_size(each));
  std::string passed = std::exchange(held_, held_.substr(held_.size() - undecided));
  passed.resize(passed.size() - undecided);
  return passed;
}

std::string Redactor::finish() { return std::exchange(held_, {}); }

}  // namespace sandboxd
