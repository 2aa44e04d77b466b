#include "policy/request_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/path.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

constexpr std::string_view kEveryPath = "/*";
constexpr const char* kRuleExample = "write METHOD HOST/PATH, such as 'GET example.com/docs/*'";

bool path_matches(const RequestRule& rule, const std::string& path) {
  std::string pattern = as_literal_pattern(rule.path);
  replace_all(pattern, "\\*", "*");
  return fnmatch(pattern.c_str(), path.c_str(), 0) == 0;
}

}  // namespace

Result<RequestRule> parse_request_rule(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  const auto is_letter = [](unsigned char letter) { return isalpha(letter) != 0; };
  if (words.size() != 2 || words[1].contains("://") || !words[1].contains('/') ||
      (words[0] != "*" && !std::ranges::all_of(words[0], is_letter)))
    return invalid(cat("'", text.substr(0, 200), "' is not a request rule"), kRuleExample);
  const std::size_t slash = words[1].find('/');
  if (words[1].contains('?'))
    return invalid("a request rule cannot match a query", "end it before the '?'");
  RequestRule rule{std::string(words[0]), TRY(parse_allowed_host(words[1].substr(0, slash))),
                   TRY(in_context(decode_request_path(words[1].substr(slash)),
                                  "no request could match this rule"))};
  std::ranges::transform(rule.method, rule.method.begin(), toupper);
  return rule;
}

Result<std::string> decode_request_path(std::string_view path) {
  const auto ambiguous = [](std::string_view part) {
    return invalid(cat("its path has ", part, ", which servers read in different ways"));
  };
  std::string decoded = percent_decoded(path);
  if (std::ranges::count(decoded, '/') != std::ranges::count(path, '/'))
    return ambiguous("an encoded slash");
  // A '%' that is left was malformed, or encoded twice.
  if (const std::size_t at = decoded.find_first_of("\\;%?#"); at != std::string::npos)
    return ambiguous(cat("a '", decoded[at], '\''));
  if (!is_utf8(decoded) || printable(decoded) != decoded) return ambiguous("a control character");
  if (decoded.contains("//")) return ambiguous("a doubled slash");
  for (const std::string_view segment : split(decoded, '/')) {
    // Windows drops the dots and spaces that end a name.
    if (segment.find_first_not_of(". ") == std::string_view::npos)
      return ambiguous(cat("the segment '", segment.substr(0, 8), '\''));
  }
  return decoded;
}

Result<> check_request_rules(const Interception& terms, std::string_view method,
                             std::string_view path) {
  const Result<std::string> decoded = decode_request_path(path);
  const auto allows = [&](const RequestRule& rule) {
    // Every reading of a path matches a rule for every path.
    return (rule.method == "*" || rule.method == method) &&
           (rule.path == kEveryPath || (decoded && path_matches(rule, *decoded)));
  };
  if (terms.rules.empty() || std::ranges::any_of(terms.rules, allows)) return {};
  const bool has_usual_port = terms.port == kHttpPort || terms.port == kHttpsPort;
  const RequestRule needed{std::string(method),
                           {terms.host, has_usual_port ? std::uint16_t{0} : terms.port},
                           std::string(decoded ? path.substr(0, 200) : kEveryPath)};
  return fail(ErrorKind::security, decoded ? "no request rule allows it" : decoded.error().message,
              cat(decoded ? "allow it" : "open every path", " with --allow-request ",
                  shell_word(needed.text())));
}

}  // namespace sandboxd
