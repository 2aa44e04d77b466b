#include "registry/challenge.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/json.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostReplyValues = 1000;

void skip_any_of(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

std::string take_until(std::string_view& text, std::string_view ends) {
  std::string word(text.substr(0, text.find_first_of(ends)));
  text.remove_prefix(word.size());
  return word;
}

Result<std::string> take_parameter_value(std::string_view& text) {
  if (!text.starts_with('"')) return take_until(text, ", \t");
  std::string value;
  for (std::size_t index = 1; index < text.size(); ++index) {
    if (text[index] == '"') {
      text.remove_prefix(index + 1);
      return value;
    }
    if (text[index] == '\\' && index + 1 < text.size()) ++index;
    value += text[index];
  }
  return invalid("a quote in its WWW-Authenticate header is not closed");
}

}  // namespace

Result<Challenge> Challenge::parse(std::string_view header) {
  std::vector<Challenge> offered;
  // Commas part both challenges and parameters. A word is a scheme unless '=' follows it.
  for (skip_any_of(header, ", \t"); !header.empty(); skip_any_of(header, ", \t")) {
    const std::string word = lowercase(take_until(header, "=, \t"));
    skip_any_of(header, " \t");
    if (!header.starts_with('=')) {
      offered.push_back({.scheme = word});
      continue;
    }
    skip_any_of(header, "= \t");
    const std::string value = TRY(take_parameter_value(header));
    if (!offered.empty() && word == "realm") offered.back().realm = value;
    if (!offered.empty() && word == "service") offered.back().service = value;
  }
  const auto bearer = std::ranges::find(offered, "bearer", &Challenge::scheme);
  if (bearer != offered.end() && !bearer->realm.empty()) return *bearer;
  const auto basic = std::ranges::find(offered, "basic", &Challenge::scheme);
  if (basic != offered.end()) return *basic;
  return invalid("the registry asks for a login, but offers neither Basic nor a token server");
}

Result<std::string> parse_token(std::string_view text) {
  const Json reply = parse_json(text, kMostReplyValues).value_or(Json());
  std::string token = text_member(reply, "token");
  if (token.empty()) token = text_member(reply, "access_token");
  if (token.empty() ||
      !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }))
    return invalid("the token server's answer has no valid token");
  return token;
}

std::string parse_registry_error(std::string_view text) {
  const Json reply = parse_json(text, kMostReplyValues).value_or(Json());
  const Json& errors = member(reply, "errors");
  return errors.is_array() && !errors.empty()
             ? text_member(errors.front(), "message").substr(0, 200)
             : "";
}

}  // namespace sandboxd
