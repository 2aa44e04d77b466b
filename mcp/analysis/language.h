// What the scanner needs to know of each language, from rules/languages.json.
#pragma once

#include <array>
#include <map>

#include "base/error.h"

namespace sandboxd::analysis {

enum class ImportStyle : std::uint8_t { none, c, go, java, javascript, python, rust };

// Punctuation that starts something.
struct Opener {
  enum class Kind : std::uint8_t {
    line_comment,
    block_comment,
    // It ends with its line, so that a stray quote spoils no more than that.
    string,
    long_string,
    raw_string,
    // Only around one character: the same quote marks lifetimes and separates digits.
    character,
    branch,
  };

  Kind kind;
  std::string open;
  std::string close;
};

struct Keyword {
  enum class Role : std::uint8_t { branch, import, main };

  Role role;
  std::string word;
};

struct Language {
  std::string name;
  std::uint32_t number = 0;
  ImportStyle imports = ImportStyle::none;
  bool nested_comments = false;
  // Every line with text counts as a comment.
  bool prose = false;
  // It has branches, unlike data and markup.
  bool is_program = false;
  // The longest first.
  std::vector<Opener> openers;
  std::vector<Keyword> keywords;
  // Spellings that make a file an entry point. Each has the keyword of that role in it.
  std::vector<std::string> main_spellings;

  // By first byte: whether an opener starts so, and a bit for the length of each keyword that does.
  std::array<bool, 256> may_open{};
  std::array<std::uint16_t, 256> keyword_lengths{};
};

class Languages {
 public:
  static Result<Languages> load();
  // The text of the rules. Counts made under other rules are void.
  [[nodiscard]] static std::string_view source();

  [[nodiscard]] const std::vector<Language>& all() const { return languages_; }
  // These give null for what is unknown.
  [[nodiscard]] const Language* of_file(std::string_view name) const;
  [[nodiscard]] const Language* of_script(std::string_view text) const;

 private:
  using Index = std::map<std::string, std::uint32_t, std::less<>>;
  [[nodiscard]] const Language* look_up(const Index& index, std::string_view key) const;

  std::vector<Language> languages_;
  Index by_name_;
  Index by_extension_;
  Index by_interpreter_;
};

[[nodiscard]] constexpr bool is_word_byte(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || (letter & 0x80) != 0;
}

}  // namespace sandboxd::analysis
