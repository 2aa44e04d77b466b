#include "host/settings_copy.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/encoding.h"

namespace sandboxd {

namespace {

constexpr std::string_view kAfterUrl = " \t\r\n\"'<>";
constexpr std::size_t kNowhere = std::string::npos;

bool names_credential(std::string_view names) {
  const std::string text = lowercase(names);
  return std::ranges::any_of(
      std::array{"token", "pass", "pwd", "secret", "credential", "auth", "key", "username"},
      [&](const char* word) { return text.contains(word); });
}

// As in Bun's `registry = {url = "URL", token = "TOKEN"}`.
std::string without_secret_members(std::string line) {
  for (std::size_t at = line.find('{'), equals = 0; (equals = line.find('=', at)) != kNowhere;) {
    std::size_t start = line.find_last_of("{,", equals);
    const std::size_t open = std::min(line.find_first_not_of(' ', equals + 1), line.size());
    const bool is_quoted = line[open] == '"' || line[open] == '\'';
    const std::size_t close = is_quoted ? line.find(line[open], open + 1) : kNowhere;
    if (close == kNowhere || line.find('\\', open) < close ||
        !names_credential(line.substr(start, equals - start))) {
      at = (close == kNowhere ? equals : close) + 1;
      continue;
    }
    std::size_t end = close + 1;
    if (line[start] == '{') {
      ++start;
      if (const std::size_t next = line.find_first_not_of(' ', end); next == line.find(',', end))
        end = next == kNowhere ? end : next + 1;
    }
    line.erase(start, end - start);
    at = start;
  }
  return line;
}

struct Scanned {
  std::string_view text;
  int open_brackets = 0;
};

// Cuts a comment off the line, and counts the brackets that it leaves open.
Scanned scan_line(std::string_view line) {
  Scanned scanned{line};
  char quote = 0;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const char letter = line[index];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if ((letter == '#' || letter == ';') && (index == 0 || isblank(line[index - 1]) != 0)) {
      scanned.text = line.substr(0, index);
      break;
    } else if (letter == '[' || letter == '{') {
      ++scanned.open_brackets;
    } else if (letter == ']' || letter == '}') {
      --scanned.open_brackets;
    }
  }
  scanned.text = scanned.text.substr(0, scanned.text.find_last_not_of(" \t\r") + 1);
  return scanned;
}

// A list or table that spans lines becomes one line, as does a line that ends in a backslash.
std::vector<std::string> logical_lines(std::string_view text) {
  std::vector<std::string> lines;
  int open_brackets = 0;
  for (const std::string_view raw : split(text, '\n')) {
    const auto [line, more] = scan_line(raw);
    if (line.empty()) continue;
    if (open_brackets > 0) {
      lines.back() += cat(' ', trim(line));
      open_brackets += more;
    } else if (!lines.empty() && lines.back().ends_with('\\')) {
      lines.back().replace(lines.back().size() - 1, 1, trim(line));
    } else {
      lines.emplace_back(line);
      const std::string_view value = trim(line.substr(line.find_first_of("=:") + 1));
      open_brackets = value.starts_with('[') || value.starts_with('{') ? more : 0;
    }
  }
  return lines;
}

// For Groovy and Kotlin, where a comment may name a host that is not to be opened.
std::string without_comments(std::string text) {
  for (std::size_t at = 0; (at = text.find('/', at)) != kNowhere; ++at) {
    if (at > 0 && isspace(text[at - 1]) == 0) continue;
    if (text[at + 1] == '/') text.erase(at, text.find('\n', at) - at);
    if (const std::size_t end = text.find("*/", at);
        text.compare(at, 2, "/*") == 0 && end != kNowhere)
      text.erase(at, end + 2 - at);
  }
  return text;
}

std::string key_of(std::string_view line) {
  std::string key(line.substr(0, line.find_first_of("= \t")));
  if (key.ends_with(':')) key.pop_back();
  std::erase_if(key, [](char letter) { return letter == '"' || letter == '\''; });
  return key;
}

class LineFilter {
 public:
  explicit LineFilter(const std::vector<std::string>& keys) : keys_(keys) {}

  // The line as the copy has it, or "".
  std::string take(const std::string& whole) {
    const std::string_view line = trim(whole);
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (dropped_at_ && indent > *dropped_at_) return "";
    dropped_at_.reset();
    const bool is_nested = block_at_ && (indent > *block_at_ || line.starts_with("- "));
    if (!is_nested && line.starts_with('[')) {
      std::string name(line);
      std::erase_if(name,
                    [](char letter) { return letter == '[' || letter == ']' || letter == ' '; });
      is_section_kept_ = matches("", name) && !names_credential(name);
      has_package_keys_ = name == "tools" || name.ends_with(".scopes");
      return *is_section_kept_ ? whole + '\n' : "";
    }
    const std::string key = key_of(line);
    const std::string clean = without_secret_members(without_logins(whole));
    // A variable is not set in the sandbox, and some tools refuse the whole file for that.
    const bool is_clean =
        !matches("!", key) && !clean.contains("${") && !names_credential(names_in(clean, key));
    const bool opens_block = std::string_view(":|>").contains(line.back()) ||
                             line.ends_with(">-") || line.ends_with("|-");
    if (!is_nested) {
      is_entry_kept_ = is_clean && is_section_kept_.value_or(matches("", key));
      block_at_ = opens_block ? std::optional(indent) : std::nullopt;
    }
    if (!is_clean && is_nested) dropped_at_ = indent;
    return is_entry_kept_ && is_clean ? clean + '\n' : "";
  }

 private:
  // A line may have several, as in a JVM's options or an inline table. A package's name is none.
  [[nodiscard]] std::string names_in(std::string line, const std::string& key) const {
    line += ' ';
    line.resize(std::max(line.rfind('=') + 1, line.rfind(": ") + 1));
    if (has_package_keys_ || key.starts_with('@')) line.erase(0, line.find('='));
    return line;
  }

  [[nodiscard]] bool matches(std::string_view prefix, const std::string& key) const {
    return std::ranges::any_of(keys_, [&](const std::string& pattern) {
      return pattern.starts_with('!') == !prefix.empty() &&
             fnmatch(&pattern[prefix.size()], key.c_str(), 0) == 0;
    });
  }

  const std::vector<std::string>& keys_;
  // Absent before the first section.
  std::optional<bool> is_section_kept_;
  bool has_package_keys_ = false;
  bool is_entry_kept_ = false;
  // The indentation of the YAML block that goes on, and of a member of it that was dropped.
  std::optional<std::size_t> block_at_;
  std::optional<std::size_t> dropped_at_;
};

}  // namespace

std::string without_logins(std::string text) {
  for (std::size_t at = 0; (at = text.find("://", at)) != kNowhere;) {
    at += 3;
    std::string rest = text.substr(at, text.find_first_of(kAfterUrl, at) - at);
    const std::size_t size = rest.size();
    // A colon that starts no port starts a password, which people write with slashes in it.
    const std::string_view place = std::string_view(rest).substr(0, rest.find('/'));
    const std::string_view host = place.substr(place.rfind('@') + 1);
    const bool has_password =
        host.contains(':') && !host.ends_with(':') && !parse_port(host.substr(host.rfind(':') + 1));
    if (const std::size_t login = (has_password ? rest : place).rfind('@'); login != kNowhere)
      rest.erase(0, login + 1);
    rest.resize(std::min(rest.find('?'), rest.size()));
    if (const std::size_t path = rest.find("/t/"); path != kNowhere)
      rest.erase(path, rest.find('/', path + 3) - path);
    text.replace(at, size, rest);
  }
  return text;
}

std::string copy_settings(std::string_view bytes, const std::vector<std::string>& keys) {
  const std::string text = decode_text(bytes).value_or(DecodedText{}).utf8;
  if (keys.empty()) {
    const std::string script = without_logins(without_comments(text));
    return names_credential(script) ? "" : script;
  }
  LineFilter filter(keys);
  std::string copy;
  for (const std::string& line : logical_lines(text)) {
    if (!trim(line).empty()) copy += filter.take(line);
  }
  return copy;
}

std::vector<Url> urls_in(std::string_view text) {
  std::vector<Url> urls;
  for (std::size_t at = 0; (at = text.find("http", at)) != kNowhere; ++at) {
    const std::size_t end =
        std::min(text.find_first_of(kAfterUrl, at), text.find_first_of(",|)", at));
    if (auto url = Url::parse(text.substr(at, end - at))) urls.push_back(std::move(*url));
  }
  return urls;
}

}  // namespace sandboxd
