#pragma once

#include <array>
#include <memory>
#include <optional>

#include "base/error.h"

struct pcre2_real_code_8;

namespace sandboxd {

// A PCRE2 regular expression, which threads may share. The text must be valid UTF-8.
class Pattern {
 public:
  // The whole match, then each capture group. A group that did not match is empty.
  using Groups = std::array<std::string_view, 8>;

  static Result<Pattern> compile(const std::string& text);

  // Where the first match starts.
  [[nodiscard]] Result<std::optional<std::size_t>> find(std::string_view text) const;
  // The matches, up to the first empty one.
  [[nodiscard]] Result<std::vector<Groups>> find_all(std::string_view text) const;

 private:
  explicit Pattern(pcre2_real_code_8* code);
  [[nodiscard]] Result<std::optional<Groups>> match(std::string_view text, std::size_t from) const;

  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
};

}  // namespace sandboxd
