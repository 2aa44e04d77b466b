#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace sandboxd {

Pattern::Pattern(pcre2_code* code) : code_(code, pcre2_code_free) {
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
}

Result<Pattern> Pattern::compile(const std::string& text) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                   PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr);
  if (code != nullptr) return Pattern(code);
  std::array<char, 256> reason{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(reason.data()), reason.size());
  return invalid(cat("the pattern has an error at offset ", offset, ": ", reason.data()),
                 "it is a regular expression: put \\ before a special character");
}

Result<std::optional<Pattern::Groups>> Pattern::match(std::string_view text,
                                                      std::size_t from) const {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{
      pcre2_match_data_create(std::tuple_size_v<Groups>, nullptr), pcre2_match_data_free};
  const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                 text.size(), from, PCRE2_NO_UTF_CHECK, data.get(), nullptr);
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0)
    return fail(ErrorKind::resource_limit, "the pattern backtracks too much", "simplify it");
  Groups groups;
  // Zero means that the pattern has more groups than there is room for.
  const std::size_t count = status == 0 ? groups.size() : static_cast<std::size_t>(status);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  for (std::size_t group = 0; group < count; ++group, bounds += 2) {
    if (bounds[0] != PCRE2_UNSET) groups[group] = text.substr(bounds[0], bounds[1] - bounds[0]);
  }
  return groups;
}

Result<std::optional<std::size_t>> Pattern::find(std::string_view text) const {
  const auto groups = TRY(match(text, 0));
  if (!groups) return std::nullopt;
  return static_cast<std::size_t>(groups->front().data() - text.data());
}

Result<std::vector<Pattern::Groups>> Pattern::find_all(std::string_view text) const {
  std::vector<Groups> matches;
  for (std::size_t from = 0; from < text.size();) {
    const auto groups = TRY(match(text, from));
    if (!groups || groups->front().empty()) break;
    from = static_cast<std::size_t>(groups->front().end() - text.begin());
    matches.push_back(*groups);
  }
  return matches;
}

}  // namespace sandboxd
