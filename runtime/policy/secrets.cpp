#include "policy/secrets.h"

#include <algorithm>
#include <random>

namespace sandboxd {

Result<Secret> parse_secret(std::string_view text) {
  const std::size_t at = text.rfind('@');
  // The text is not repeated, since it may be the value itself.
  if (at == std::string_view::npos || !check_secret_name(text.substr(0, at)))
    return invalid("a secret is given by the name of its variable, and its host",
                   "write NAME@HOST, such as GITHUB_TOKEN@github.com");
  return Secret{std::string(text.substr(0, at)), TRY(parse_allowed_host(text.substr(at + 1)))};
}

Result<> check_secret_name(std::string_view name) {
  constexpr std::size_t kLongestName = 128;
  const auto is_plain = [](unsigned char letter) { return isalnum(letter) != 0 || letter == '_'; };
  if (!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, is_plain) &&
      (name.front() < '0' || name.front() > '9'))
    return {};
  return invalid("that is not the name of a variable",
                 "use letters, digits and '_', as in GITHUB_TOKEN");
}

Result<> check_secret_value(std::string_view name, std::string_view value) {
  if (!std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return invalid(cat("the secret ", name, " has a line break, or a character beyond ASCII"),
                   "give just the token, as a request's header would have it");
  if (value.size() < kShortestSecret)
    return invalid(cat("the secret ", name, " has fewer than ", kShortestSecret,
                       " characters, so ordinary text in responses would be taken for it"),
                   "use a longer one, or pass it in openly with --env");
  if (value.size() > kLongestSecret)
    return invalid(cat("the secret ", name, " is longer than ", format_size(kLongestSecret)),
                   "give just the token");
  return {};
}

std::string placeholder_for(std::string_view name, std::size_t size) {
  constexpr std::string_view kPrefix = "sandboxd_";
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789";
  // The standard fixes what a seed sequence generates.
  std::vector<std::uint32_t> numbers(size);
  std::seed_seq(name.begin(), name.end()).generate(numbers.begin(), numbers.end());
  std::string text(size >= kPrefix.size() + kShortestSecret ? kPrefix : "");
  while (text.size() < size) text += kLetters[numbers[text.size()] % kLetters.size()];
  return text;
}

void hide_secrets(const std::vector<Secret>& secrets, std::string& text) {
  for (const Secret& secret : secrets) {
    if (!secret.value.empty()) replace_all(text, secret.value, placeholder_of(secret));
  }
}

}  // namespace sandboxd
