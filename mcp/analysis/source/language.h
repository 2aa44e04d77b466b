// What the scanner needs to know of each language, from rules/languages.json.
#pragma once

#include <array>
#include <map>

#include "base/error.h"

namespace sandboxd::analysis {

enum class ImportStyle : std::uint8_t { none, c, go, java, javascript, python, rust };

// Punctuation that starts a comment or a literal, or that counts as a branch.
struct Opener {
  enum class Kind : std::uint8_t {
    line_comment,
    block_comment,
    // Ends at the end of the line at the latest, so that a stray quote affects only that line.
    string,
    long_string,
    raw_string,
    // Matches only around one character: the same quote also marks lifetimes and separates digits.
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
  // A programming language, which has branches. False for data and markup.
  bool is_program = false;
  // Sorted longest first.
  std::vector<Opener> openers;
  std::vector<Keyword> keywords;
  // Snippets that mark a file as an entry point. Each contains the keyword with Role::main.
  std::vector<std::string> main_spellings;

  // Both are indexed by first byte. `may_open` says whether an opener starts with that byte.
  // `keyword_lengths` has bit N set if a keyword of length N does.
  std::array<bool, 256> may_open{};
  std::array<std::uint16_t, 256> keyword_lengths{};
};

class Languages {
 public:
  static Result<Languages> load();
  // The text of the rules. Counts that were cached under different rules are invalid.
  [[nodiscard]] static std::string_view source();

  [[nodiscard]] const std::vector<Language>& all() const { return languages_; }
  // These return null for an unknown language.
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
