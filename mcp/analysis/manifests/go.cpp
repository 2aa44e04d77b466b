#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

// The words of a line, without quotes or the comment.
Result<std::vector<std::string_view>> go_mod_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (const auto& word : TRY(matches_of(R"([()]|[^\s"()]++)", line.substr(0, line.find("//")))))
    words.push_back(word[0]);
  return words;
}

}  // namespace

Result<> parse_go_mod(std::string_view text, Manifest& manifest) {
  // The directive that applies to each line up to the closing bracket.
  std::string_view block;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string_view> words = TRY(go_mod_words(line));
    if (words.empty()) continue;
    if (words.back() == "(" || words.back() == ")") {
      block = words.back() == "(" ? words[0] : "";
      continue;
    }
    if (!block.empty()) words.insert(words.begin(), block);
    if (words[0] == "module" && words.size() == 2) manifest.name = words[1];
    if (words[0] != "require") continue;
    if (words.size() != 3)
      return invalid(cat("'", trim(line).substr(0, 80), "' is not a module and a version"));
    manifest.dependencies.push_back({std::string(words[1]), std::string(words[2]),
                                     line.contains("// indirect") ? "indirect" : "runtime"});
  }
  if (!block.empty()) return invalid("a bracket is never closed");
  if (manifest.name.empty()) return invalid("it names no module");
  return {};
}

}  // namespace sandboxd::analysis
