#include "mcp/analysis/source/scanner.h"

#include <algorithm>

#include "mcp/analysis/source/import_statements.h"

namespace sandboxd::analysis {
namespace {

// Parsing an import statement looks ahead, so the number of statements is limited.
constexpr int kMostImportStatements = 2000;
// A file whose lines are this long on average is minified or generated.
constexpr std::size_t kMinifiedLine = 500;

constexpr auto kWordBytes = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = is_word_byte(static_cast<char>(byte));
  return table;
}();

class Scanner {
 public:
  Scanner(const Language& language, std::string_view text) : language_(language), text_(text) {}

  SourceFacts run() && {
    for (std::size_t at = 0; at < text_.size();) {
      const auto byte = static_cast<unsigned char>(text_[at]);
      if (byte <= ' ') {
        if (byte == '\n') end_line(at);
        ++at;
      } else if (const Opener* opener = language_.may_open[byte] ? opener_at(at) : nullptr) {
        at = pass_construct(*opener, at + opener->open.size());
      } else {
        at = kWordBytes[byte] ? pass_word(at) : at + 1;
        has_code_ = true;
      }
    }
    if (line_start_ < text_.size()) end_line(text_.size());
    Counts& counts = facts_.counts;
    if (language_.prose) counts.comments += std::exchange(counts.code, 0);
    if (text_.size() > kMinifiedLine * (counts.code + counts.comments + counts.blanks + 1))
      return {.counts = {counts.code, counts.comments, counts.blanks}};
    return std::move(facts_);
  }

 private:
  void end_line(std::size_t at) {
    if (has_code_) {
      ++facts_.counts.code;
    } else {
      ++(has_comment_ ? facts_.counts.comments : facts_.counts.blanks);
    }
    has_code_ = has_comment_ = false;
    line_start_ = at + 1;
  }

  [[nodiscard]] bool has_at(std::size_t at, std::string_view mark) const {
    if (mark.size() > text_.size() - at) return false;
    // The marks are so short that a loop is faster than memcmp.
    for (const char letter : mark) {
      if (text_[at++] != letter) return false;
    }
    return true;
  }

  [[nodiscard]] const Opener* opener_at(std::size_t at) const {
    for (const Opener& opener : language_.openers) {
      if (opener.open[0] == text_[at] && has_at(at, opener.open)) return &opener;
    }
    return nullptr;
  }

  // Each pass_ function returns the position at which scanning continues.
  std::size_t pass_construct(const Opener& opener, std::size_t at) {
    switch (opener.kind) {
      case Opener::Kind::line_comment:
        has_comment_ = true;
        return std::min(text_.find('\n', at), text_.size());
      case Opener::Kind::block_comment: return pass_comment(opener, at);
      case Opener::Kind::character: return pass_character(opener, at);
      case Opener::Kind::branch:
        has_code_ = true;
        ++facts_.counts.branches;
        return at;
      default: return pass_string(opener, at);
    }
  }

  std::size_t pass_comment(const Opener& opener, std::size_t at) {
    has_comment_ = true;
    const char closing = opener.close[0];
    const bool nests = language_.nested_comments;
    for (std::size_t depth = 1; depth > 0 && at < text_.size();) {
      const char letter = text_[at];
      if (letter == closing && has_at(at, opener.close)) {
        --depth;
        at += opener.close.size();
      } else if (nests && has_at(at, opener.open)) {
        ++depth;
        at += opener.open.size();
      } else {
        if (letter == '\n') end_line(at);
        has_comment_ = true;
        ++at;
      }
    }
    return at;
  }

  std::size_t pass_string(const Opener& opener, std::size_t at) {
    has_code_ = true;
    const char closing = opener.close[0];
    for (bool escaped = false; at < text_.size(); ++at) {
      const char letter = text_[at];
      if (letter == '\n') {
        if (opener.kind == Opener::Kind::string && !escaped) break;
        end_line(at);
        has_code_ = true;
      } else if (letter == closing && !escaped && has_at(at, opener.close)) {
        return at + opener.close.size();
      }
      // A backslash before CRLF escapes both.
      if (letter != '\r')
        escaped = letter == '\\' && !escaped && opener.kind != Opener::Kind::raw_string;
    }
    return at;
  }

  std::size_t pass_character(const Opener& opener, std::size_t at) {
    constexpr std::size_t kLongestEscape = 12;
    has_code_ = true;
    const std::string_view rest = text_.substr(at, kLongestEscape);
    const std::size_t end =
        rest.starts_with('\\') ? rest.find(opener.close, 2) : utf8_character_length(rest);
    const bool closed = end < rest.size() && rest[end] == opener.close[0];
    return closed && !rest.substr(0, end).contains('\n') ? at + end + 1 : at;
  }

  std::size_t pass_word(std::size_t begin) {
    std::size_t end = begin + 1;
    while (end < text_.size() && kWordBytes[static_cast<unsigned char>(text_[end])]) ++end;
    const unsigned lengths = language_.keyword_lengths[static_cast<unsigned char>(text_[begin])];
    if (end - begin >= 16 || (lengths >> (end - begin) & 1U) == 0) return end;
    for (const Keyword& keyword : language_.keywords) {
      if (keyword.word.size() == end - begin && has_at(begin, keyword.word)) note(keyword, begin);
    }
    return end;
  }

  void note(const Keyword& keyword, std::size_t at) {
    if (keyword.role == Keyword::Role::branch) {
      ++facts_.counts.branches;
    } else if (keyword.role == Keyword::Role::main) {
      for (const std::string& spelling : language_.main_spellings)
        facts_.has_main |= is_spelled(spelling, spelling.find(keyword.word), at);
    } else if (statements_++ < kMostImportStatements) {
      read_import(language_.imports,
                  {.before = text_.substr(line_start_, at - line_start_),
                   .keyword = keyword.word,
                   .after = text_.substr(at + keyword.word.size())},
                  facts_);
    }
  }

  // Whether `spelling` occurs in the text, aligned so that spelling[offset] is at position `at`.
  [[nodiscard]] bool is_spelled(std::string_view spelling, std::size_t offset,
                                std::size_t at) const {
    if (spelling.starts_with('\n') && offset == at + 1) return has_at(0, spelling.substr(1));
    return offset <= at && has_at(at - offset, spelling);
  }

  const Language& language_;
  std::string_view text_;
  SourceFacts facts_;
  std::size_t line_start_ = 0;
  int statements_ = 0;
  bool has_code_ = false;
  bool has_comment_ = false;
};

}  // namespace

SourceFacts scan_source(const Language& language, std::string_view text) {
  return Scanner(language, text).run();
}

}  // namespace sandboxd::analysis
