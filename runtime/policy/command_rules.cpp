#include "policy/command_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/path.h"

namespace sandboxd {
namespace {

using Words = std::vector<std::string>;

constexpr int kDeepestScript = 8;
constexpr std::array kShells{"sh", "bash", "dash", "zsh", "ksh", "ash"};
// After these, and their options, another command begins.
constexpr std::array kLeadIns{"!",      "{",     "if",      "then",    "elif", "else", "do",
                              "while",  "until", "command", "env",     "exec", "nice", "nohup",
                              "setsid", "sudo",  "time",    "timeout", "xargs"};

// It knows quotes and separators, and expands nothing.
std::vector<Words> commands_in(std::string_view script) {
  std::vector<Words> commands{{""}};
  char quote = 0;
  for (std::size_t index = 0; index < script.size(); ++index) {
    const char letter = script[index];
    std::string& word = commands.back().back();
    if (letter == '\\' && quote != '\'') {
      if (++index < script.size() && script[index] != '\n') word += script[index];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote != 0 || !std::string_view(" \t\n;&|()`").contains(letter)) {
      word += letter;
    } else if (letter == ' ' || letter == '\t') {
      commands.back().emplace_back();
    } else {
      commands.push_back({""});
    }
  }
  for (Words& words : commands) std::erase(words, "");
  return commands;
}

bool matches(const std::string& pattern, std::span<const std::string> words) {
  const std::string rest = words.size() > 1 ? ' ' + join(words.subspan(1), " ") : "";
  return std::ranges::any_of(std::array{words[0] + rest, name_of(words[0]) + rest},
                             [&](const std::string& text) {
                               return fnmatch(pattern.c_str(), text.c_str(), 0) == 0 ||
                                      fnmatch((pattern + " *").c_str(), text.c_str(), 0) == 0;
                             });
}

bool leads_in(const std::string& word) {
  return std::ranges::count(kLeadIns, name_of(word)) > 0 || word.contains('=') ||
         word.starts_with('-') ||
         (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0);
}

Result<> screen(const Words& denied, std::span<const std::string> words, int depth) {
  // Each of these costs a pass over the rest.
  constexpr int kMostLeadIns = 32;
  for (int skipped = 0; !words.empty(); words = words.subspan(1)) {
    for (const std::string& pattern : denied) {
      if (matches(pattern, words))
        return fail(ErrorKind::security,
                    cat("the policy refuses this command, for '", pattern, "' in commands.deny"),
                    "the user can change that");
    }
    if (!leads_in(words[0]) || ++skipped == kMostLeadIns) break;
  }
  if (words.empty() || depth == kDeepestScript ||
      std::ranges::count(kShells, name_of(words[0])) == 0)
    return {};
  const auto option = std::ranges::find_if(words, [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.contains('c');
  });
  if (words.end() - option < 2) return {};
  for (const Words& command : commands_in(*(option + 1))) TRY(screen(denied, command, depth + 1));
  return {};
}

}  // namespace

Result<> screen_command(const std::vector<std::string>& denied,
                        const std::vector<std::string>& arguments) {
  return denied.empty() ? Result<>() : screen(denied, arguments, 0);
}

}  // namespace sandboxd
