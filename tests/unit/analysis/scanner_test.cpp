#include "mcp/analysis/source/scanner.h"

#include "tests/unit/support.h"

namespace sandboxd::analysis {
namespace {

SourceFacts scanned(std::string_view name, std::string_view text) {
  static const Languages languages = must(Languages::load());
  return scan_source(*languages.of_file(name), text);
}

TEST(Scanner, CommentMarksInStringsAreCode) {
  EXPECT_EQ(scanned("a.cpp", "f(\"/*\", '\"', 1'000);\n// if\n\nR\"(\n// \\)\";\n").counts,
            (Counts{.code = 3, .comments = 1, .blanks = 1}));
  EXPECT_EQ(scanned("a.go", "x := `\n\n// \\`\n// if\n").counts,
            (Counts{.code = 3, .comments = 1}));
}

TEST(Scanner, RustNestsCommentsAndHasLifetimes) {
  EXPECT_EQ(scanned("a.rs", "/* /* */\nif */\nfn f<'a>(x: &'a str) { r#\"\"\"# }\n// c").counts,
            (Counts{.code = 1, .comments = 3}));
}

TEST(Scanner, AStrayQuoteSpoilsOneLine) {
  EXPECT_EQ(scanned("a.js", "x = /'/;\r\n// c\r\n\r\nif (a ?? b) {}").counts,
            (Counts{.code = 2, .comments = 1, .blanks = 1, .branches = 2}));
}

TEST(Scanner, KeywordsAreWholeWordsInCode) {
  EXPECT_EQ(scanned("a.py", "iffy = 'if' or form  # for\n").counts.branches, 1U);
  EXPECT_TRUE(scanned("a.rs", "fn main() {}").has_main);
  EXPECT_FALSE(scanned("a.rs", "// fn main() {}\nfn domain() {}").has_main);
}

TEST(Scanner, ImportsAreSpelledAsInTheSource) {
  EXPECT_EQ(scanned("a.py", "import a.b as c, d\nfrom ..e import (f,  # g\n h)\n").imports,
            "a.b\nd\n..e.f\n..e.h\n");
  EXPECT_EQ(scanned("a.rs", "pub use a::{self, b::{c as d, *}, e};\nmod f;\nmod g {}").imports,
            "a::self\na::b::c\na::b\na::e\nself::f\n");
  EXPECT_EQ(scanned("a.ts", "export * from 'a'\nimport('b')\nArray.from('c')").imports, "a\nb\n");
}

TEST(Scanner, AnyPrefixKeepsItsLines) {
  const std::string_view text = "import (a\n'\\\n\"\"\"`r#\"/* use a::{b,\n#include <c\n*/ '\\x";
  for (const char* name : {"a.c", "a.go", "a.java", "a.js", "a.py", "a.rs"}) {
    for (std::size_t size = 1; size <= text.size(); ++size) {
      const std::string prefix(text.substr(0, size));
      const Counts counts = scanned(name, prefix).counts;
      EXPECT_EQ(counts.code + counts.comments + counts.blanks,
                std::ranges::count(prefix, '\n') + (prefix.ends_with('\n') ? 0 : 1))
          << name << ' ' << size;
    }
  }
}

}  // namespace
}  // namespace sandboxd::analysis
