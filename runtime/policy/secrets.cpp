#include "policy/secrets.h"

#include <algorithm>
#include <random>

namespace sandboxd {
namespace {

constexpr std::string_view kPlaceholderPrefix = "sandboxd_";
constexpr std::string_view kPlaceholderLetters = "abcdefghijklmnopqrstuvwxyz0123456789";

}  // namespace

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
  // The standard fixes what a seed sequence generates.
  std::vector<std::uint32_t> numbers(size);
  std::seed_seq(name.begin(), name.end()).generate(numbers.begin(), numbers.end());
  std::string text(size >= kPlaceholderPrefix.size() + kShortestSecret ? kPlaceholderPrefix : "");
  while (text.size() < size)
    text += kPlaceholderLetters[numbers[text.size()] % kPlaceholderLetters.size()];
  return text;
}

bool reveal_secret(const Secret& secret, std::string& text) {
  // This is called for each header of each request, and few have a placeholder.
  const bool has_prefix = secret.value.size() >= kPlaceholderPrefix.size() + kShortestSecret;
  if (text.size() < kShortestSecret || (has_prefix && !text.contains(kPlaceholderPrefix)))
    return false;
  const std::string current = placeholder_of(secret);
  for (std::size_t start = text.find(kPlaceholderPrefix); start != std::string::npos;
       start = text.find(kPlaceholderPrefix, start + 1)) {
    const std::string_view rest = std::string_view(text).substr(start);
    const std::string_view word =
        rest.substr(0, rest.find_first_not_of(kPlaceholderLetters, kPlaceholderPrefix.size()));
    if (word.size() != current.size() && word == placeholder_for(secret.name, word.size()))
      text.replace(start, word.size(), current);
  }
  return replace_all(text, current, secret.value);
}

void hide_secrets(const std::vector<Secret>& secrets, std::string& text) {
  for (const Secret& secret : secrets) {
    if (!secret.value.empty()) replace_all(text, secret.value, placeholder_of(secret));
  }
}

}  // namespace sandboxd
