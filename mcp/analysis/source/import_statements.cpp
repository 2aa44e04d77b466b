#include "mcp/analysis/source/import_statements.h"

#include <algorithm>

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kLongestStatement = 4096;
constexpr std::size_t kLongestImport = 256;
constexpr std::size_t kMostImportBytes = 32 * 1024UL;

// Takes tokens from the front of a statement. It skips spaces between them, but not newlines.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  bool take(std::string_view mark) {
    skip(" \t\r");
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  // Takes a name made of words separated by `joiner`.
  std::string_view name(char joiner) {
    skip(" \t");
    std::size_t size = 0;
    while (size < rest_.size() && (is_word_byte(rest_[size]) || rest_[size] == joiner)) ++size;
    return front(size);
  }

  // Returns the text before `mark`, and consumes the mark too.
  std::string_view until(char mark) {
    const std::string_view text = front(rest_.find(mark));
    front(1);
    return text;
  }

  std::string_view quoted() {
    if (take("\"")) return until('"');
    return take("'") ? until('\'') : "";
  }

  void skip(std::string_view letters) { front(rest_.find_first_not_of(letters)); }

 private:
  std::string_view front(std::size_t size) {
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string_view rest_;
};

void add_import(SourceFacts& facts, std::string_view name) {
  if (name.empty() || name.size() > kLongestImport || name.contains('\n')) return;
  if (facts.imports.size() > kMostImportBytes) return;
  const std::string line = cat('\n', name, '\n');
  // Skip consecutive duplicates: Java's imports from one package are usually adjacent.
  if (facts.imports.ends_with(line) || facts.imports == line.substr(1)) return;
  facts.imports.append(line, 1);
}

void read_go_import(Cursor cursor, SourceFacts& facts) {
  const bool grouped = cursor.take("(");
  do {
    Cursor line(cursor.until('\n'));
    line.name('.');
    add_import(facts, line.quoted());
    if (line.take(")")) break;
  } while (grouped && !cursor.done());
}

void read_java_import(std::string_view keyword, Cursor cursor, SourceFacts& facts) {
  std::string_view name = cursor.name('.');
  if (keyword == "package") {
    facts.package = name.substr(0, kLongestImport);
    return;
  }
  if (name == "static") name = cursor.name('.');
  // By convention, the package is what comes before the first capital.
  const auto* const type = std::ranges::adjacent_find(
      name, [](char dot, char letter) { return dot == '.' && letter >= 'A' && letter <= 'Z'; });
  name = {name.begin(), type};
  add_import(facts, name.substr(0, name.find_last_not_of('.') + 1));
}

// `from a import b` gives "a.b", since b may be a module.
void read_python_import(std::string_view keyword, Cursor cursor, SourceFacts& facts) {
  std::string prefix;
  if (keyword == "from") {
    prefix = cursor.name('.');
    if (prefix.size() > kLongestImport || !cursor.take("import")) return;
    if (cursor.take("*")) add_import(facts, prefix);
    if (!prefix.ends_with('.')) prefix += '.';
  }
  const bool grouped = cursor.take("(");
  do {
    if (grouped || cursor.take("\\")) cursor.skip(" \t\r\n");
    while (grouped && cursor.take("#")) {
      cursor.until('\n');
      cursor.skip(" \t\r\n");
    }
    const std::string_view name = cursor.name('.');
    if (name.empty()) break;
    add_import(facts, cat(prefix, name));
    if (cursor.name('.') == "as") cursor.name('.');
  } while (cursor.take(","));
}

// One element of a `use`: a path, which may end in a list of more.
void read_rust_tree(Cursor& cursor, const std::string& prefix, SourceFacts& facts) {
  cursor.skip(" \t\r\n");
  const std::string_view name = cursor.name(':');
  const std::string path = cat(prefix, name);
  if (name.ends_with("::") && path.size() < kLongestImport && cursor.take("{")) {
    do {
      read_rust_tree(cursor, path, facts);
    } while (cursor.take(","));
    cursor.skip(" \t\r\n");
    cursor.take("}");
  } else if (cursor.take("*") || !name.empty()) {
    add_import(facts, path.substr(0, path.find_last_not_of(':') + 1));
    if (cursor.name(':') == "as") cursor.name(':');
  }
}

void read_rust_import(const Statement& statement, Cursor cursor, SourceFacts& facts) {
  if (statement.keyword == "mod") {
    const std::string_view name = cursor.name('_');
    if (cursor.take(";")) add_import(facts, cat("self::", name));
    return;
  }
  // An indented `use super::` is probably in an inline module, so it refers to this same file.
  const bool indented = statement.before.starts_with(' ') || statement.before.starts_with('\t');
  if (!indented || !Cursor(cursor).take("super::")) read_rust_tree(cursor, "", facts);
}

}  // namespace

void read_import(ImportStyle style, const Statement& statement, SourceFacts& facts) {
  Cursor cursor(statement.after.substr(0, kLongestStatement));
  const std::string_view lead = trim(statement.before.substr(0, kLongestStatement));
  switch (style) {
    case ImportStyle::c:
      if (lead == "#") add_import(facts, cursor.take("<") ? cursor.until('>') : cursor.quoted());
      break;
    case ImportStyle::go: read_go_import(cursor, facts); break;
    case ImportStyle::java:
      if (lead.empty()) read_java_import(statement.keyword, cursor, facts);
      break;
    case ImportStyle::javascript:
      if (statement.keyword != "from") cursor.take("(");
      add_import(facts, cursor.quoted());
      break;
    case ImportStyle::python:
      if (lead.empty()) read_python_import(statement.keyword, cursor, facts);
      break;
    case ImportStyle::rust: read_rust_import(statement, cursor, facts); break;
    case ImportStyle::none: break;
  }
}

}  // namespace sandboxd::analysis
