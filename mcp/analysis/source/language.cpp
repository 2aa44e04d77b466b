#include "mcp/analysis/source/language.h"

#include <algorithm>

#include "base/document.h"
#include "base/embed.h"
#include "base/path.h"
#include "mcp/analysis/rules_stamp.h"

namespace sandboxd::analysis {
namespace {

EMBED_FILE(language_rules, "mcp/analysis/rules/languages.json")

// Returns the language's own setting, or else the one inherited through its "like" key.
const Node* setting_of(const Node& rules, const Node& entry, std::string_view key) {
  if (const Node* own = entry.find(key)) return own;
  const Node* like = entry.find("like");
  const Node* model = like == nullptr ? nullptr : rules.find(like->text);
  return model == nullptr ? nullptr : setting_of(rules, *model, key);
}

std::vector<std::string_view> words_in(const Node* setting) {
  return setting == nullptr ? std::vector<std::string_view>{} : split(setting->text, ' ');
}

void add_token(Language& language, std::string_view token, Keyword::Role role) {
  if (is_word_byte(token[0])) {
    language.keywords.push_back({role, std::string(token)});
    language.keyword_lengths.at(static_cast<unsigned char>(token[0])) |=
        static_cast<std::uint16_t>(1U << token.size());
  } else {
    language.openers.push_back({Opener::Kind::branch, std::string(token)});
  }
}

Result<Language> read_language(const Node& rules, const Node& entry) {
  TRY(entry.expect_keys({"like", "extensions", "names", "interpreters", "line_comments",
                         "block_comments", "nested_comments", "strings", "long_strings",
                         "raw_strings", "characters", "branches", "imports", "import_words",
                         "main_word", "main", "prose"}));
  const auto setting = [&](std::string_view key) { return setting_of(rules, entry, key); };
  Language language{.name = entry.key,
                    .nested_comments = setting("nested_comments") != nullptr,
                    .prose = setting("prose") != nullptr,
                    .is_program = setting("branches") != nullptr};
  if (const Node* style = setting("imports")) {
    constexpr std::array kStyles{"none", "c", "go", "java", "javascript", "python", "rust"};
    const auto* const found = std::ranges::find(kStyles, style->text);
    if (found == kStyles.end()) return style->error("unknown style of import");
    language.imports = static_cast<ImportStyle>(found - kStyles.begin());
  }
  for (const std::string_view open : words_in(setting("line_comments")))
    language.openers.push_back({Opener::Kind::line_comment, std::string(open)});
  for (const auto& [key, kind] : {std::pair{"block_comments", Opener::Kind::block_comment},
                                  {"strings", Opener::Kind::string},
                                  {"long_strings", Opener::Kind::long_string},
                                  {"raw_strings", Opener::Kind::raw_string},
                                  {"characters", Opener::Kind::character}}) {
    const auto marks = words_in(setting(key));
    for (std::size_t index = 0; index + 1 < marks.size(); index += 2)
      language.openers.push_back({kind, std::string(marks[index]), std::string(marks[index + 1])});
  }
  for (const auto& [key, role] : {std::pair{"branches", Keyword::Role::branch},
                                  {"import_words", Keyword::Role::import},
                                  {"main_word", Keyword::Role::main}}) {
    for (const std::string_view token : words_in(setting(key))) add_token(language, token, role);
  }
  if (const Node* spellings = setting("main")) {
    for (const Node& spelling : spellings->children)
      language.main_spellings.push_back(spelling.text);
  }
  std::ranges::sort(language.openers, std::greater{},
                    [](const Opener& opener) { return opener.open.size(); });
  for (const Opener& opener : language.openers)
    language.may_open.at(static_cast<unsigned char>(opener.open[0])) = true;
  return language;
}

}  // namespace

std::string_view Languages::source() { return language_rules(); }

Result<Languages> Languages::load() {
  const Node rules = TRY(parse_document("languages.json", source()));
  Languages table;
  for (const Node& entry : rules.children) {
    const auto number = static_cast<std::uint32_t>(table.languages_.size());
    table.languages_.emplace_back(TRY(read_language(rules, entry))).number = number;
    for (const auto& [key, index] : {std::pair{"names", &table.by_name_},
                                     {"extensions", &table.by_extension_},
                                     {"interpreters", &table.by_interpreter_}}) {
      for (const std::string_view word : words_in(entry.find(key))) index->emplace(word, number);
    }
  }
  return table;
}

const Language* Languages::look_up(const Index& index, std::string_view key) const {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : &languages_[found->second];
}

const Language* Languages::of_file(std::string_view name) const {
  const std::string lower = lowercase(name);
  if (const Language* language = look_up(by_name_, lower)) return language;
  const std::size_t dot = lower.rfind('.');
  return dot == std::string::npos ? nullptr : look_up(by_extension_, lower.substr(dot + 1));
}

const Language* Languages::of_script(std::string_view text) const {
  if (!text.starts_with("#!")) return nullptr;
  const std::string_view line = text.substr(2, 200);
  for (const std::string_view word : split(line.substr(0, line.find('\n')), ' ')) {
    const std::string program = name_of(trim(word));
    const std::string unversioned = program.substr(0, program.find_first_of("0123456789"));
    if (const Language* language = look_up(by_interpreter_, unversioned)) return language;
  }
  return nullptr;
}

}  // namespace sandboxd::analysis
