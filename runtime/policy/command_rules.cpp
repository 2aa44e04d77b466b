#include "policy/command_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/path.h"

namespace sandboxd {
namespace {

using Words = std::vector<std::string>;

constexpr int kDeepestScript = 8;
constexpr std::array kShells{"sh", "bash", "dash", "zsh", "ksh", "ash"};
// Words that are followed, after any options, by another command.
constexpr std::array kCommandPrefixes{"!",    "{",       "if",    "then",    "elif",    "else",
                                      "do",   "while",   "until", "builtin", "command", "env",
                                      "eval", "exec",    "nice",  "nohup",   "setsid",  "sudo",
                                      "time", "timeout", "xargs"};

// Splits a script into commands. It knows quotes, separators, comments, redirections and
// here-documents, and expands nothing.
class ScriptReader {
 public:
  explicit ScriptReader(std::string_view script) : rest_(script) {}

  std::vector<Words> commands() && {
    while (!rest_.empty()) take(next());
    end_word();
    return std::move(commands_);
  }

 private:
  char next() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string_view next_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line.size());
    return line;
  }

  void take(char letter) {
    if (letter == '\\' && quote_ != '\'' && !rest_.empty()) {
      if (const char escaped = next(); escaped != '\n') word_ += escaped;
    } else if (quote_ == '"' && letter == '(' && word_.ends_with('$')) {
      quotes_outside_.push_back(std::exchange(quote_, '\0'));
      end_command();
    } else if (quote_ == 0 ? letter == '"' || letter == '\'' : letter == quote_) {
      quote_ = quote_ == 0 ? letter : '\0';
    } else if (quote_ != 0) {
      word_ += letter;
    } else {
      take_unquoted(letter);
    }
  }

  void take_unquoted(char letter) {
    if (letter == '#' && word_.empty()) {
      next_line();
    } else if (letter == ' ' || letter == '\t') {
      end_word();
    } else if (letter == '<' || letter == '>') {
      take_redirection(letter);
    } else if (std::string_view("\n;&|()`").contains(letter)) {
      end_command();
      if (letter == '\n') skip_here_document();
      if (letter == '(') quotes_outside_.push_back('\0');
      if (letter == ')' && !quotes_outside_.empty()) {
        quote_ = quotes_outside_.back();
        quotes_outside_.pop_back();
      }
    } else {
      word_ += letter;
    }
  }

  void take_redirection(char first) {
    if (parse_number<int>(word_)) word_.clear();
    end_word();
    redirection_ = first + std::string(rest_.substr(0, rest_.find_first_not_of("<>&-|")));
    rest_.remove_prefix(redirection_.size() - 1);
    if (redirection_.ends_with("&-")) redirection_.clear();
  }

  void end_word() {
    if (word_.empty()) return;
    if (redirection_ == "<<" || redirection_ == "<<-") here_end_ = word_;
    if (std::exchange(redirection_, {}).empty()) commands_.back().push_back(word_);
    word_.clear();
  }

  void end_command() {
    end_word();
    redirection_.clear();
    commands_.emplace_back();
  }

  void skip_here_document() {
    while (!here_end_.empty() && !rest_.empty() && trim(next_line()) != here_end_ && !rest_.empty())
      next();
    here_end_.clear();
  }

  std::string_view rest_;
  std::vector<Words> commands_{1};
  std::string word_;
  std::string redirection_;
  std::string here_end_;
  char quote_ = 0;
  // For each open parenthesis, the quote that was active outside it.
  std::string quotes_outside_;
};

bool matches(const std::string& pattern, std::span<const std::string> words) {
  const std::string rest = words.size() > 1 ? ' ' + join(words.subspan(1), " ") : "";
  return std::ranges::any_of(std::array{words[0] + rest, name_of(words[0]) + rest},
                             [&](const std::string& text) {
                               return fnmatch(pattern.c_str(), text.c_str(), 0) == 0 ||
                                      fnmatch((pattern + " *").c_str(), text.c_str(), 0) == 0;
                             });
}

bool is_command_prefix(const std::string& word) {
  return std::ranges::count(kCommandPrefixes, name_of(word)) > 0 || word.contains('=') ||
         word.starts_with('-') ||
         (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0);
}

Result<> screen(const Words& denied, std::span<const std::string> words, int depth) {
  // Each skipped word costs a pass over the remaining words, so limit their number.
  constexpr int kMostPrefixes = 32;
  bool was_option = false;
  for (int skipped = 0; !words.empty(); words = words.subspan(1)) {
    for (const std::string& pattern : denied) {
      if (matches(pattern, words))
        return fail(ErrorKind::security,
                    cat("the policy refuses this command, for '", pattern, "' in commands.deny"),
                    "the user can change that");
    }
    const bool is_lookup_only =
        words[0] == "command" && words.size() > 1 && lowercase(words[1]) == "-v";
    // A word after an option may be that option's value, rather than the command.
    const bool follows_option = std::exchange(was_option, words[0].starts_with('-')) &&
                                std::ranges::count(kShells, name_of(words[0])) == 0;
    if (is_lookup_only || (!is_command_prefix(words[0]) && !follows_option) ||
        ++skipped == kMostPrefixes)
      break;
  }
  if (words.empty() || depth == kDeepestScript ||
      std::ranges::count(kShells, name_of(words[0])) == 0)
    return {};
  const auto option = std::ranges::find_if(words, [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.contains('c');
  });
  const auto script = std::find_if(option, words.end(),
                                   [](const std::string& word) { return !word.starts_with('-'); });
  if (script == words.end()) return {};
  for (const Words& command : ScriptReader(*script).commands())
    TRY(screen(denied, command, depth + 1));
  return {};
}

}  // namespace

Result<> check_denied_commands(const std::vector<std::string>& denied,
                               const std::vector<std::string>& arguments) {
  return denied.empty() ? Result<>() : screen(denied, arguments, 0);
}

}  // namespace sandboxd
