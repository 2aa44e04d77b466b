#include "mcp/plans/failing_tests.h"

#include <algorithm>

#include "base/pattern.h"

namespace sandboxd::plans {
namespace {

constexpr std::size_t kMostFailingTests = 100;
constexpr std::size_t kLongestReportLine = 1000;

// Each pattern matches from the start of a line. The test's name is its groups, last group first.
constexpr std::array kFailureLines{
    // pytest, and unittest before and since Python 3.11
    R"re((?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$)re",
    R"re((?:FAIL|ERROR): (\w+) \(([\w.]+?)(?:\.\1)?\))re",
    // Jest and Vitest
    R"re( *● (?!Console$|(?:Validation|Deprecation) \w+:)(.+))re",
    R"re( *FAIL +(\S+ > .+))re",
    // TAP, and node:test for a terminal
    R"re( *not ok \d+ (?:- )?+(?!.* # (?:TODO|SKIP))(.+))re",
    R"re( *✖ (.+) \([\d.]+m?s\)$)re",
    // JUnit: Surefire 2 and 3, Gradle, and the runners of JUnit 4 and 5
    R"re((?:\[ERROR\] )?([^\s(]+)\(([\w.$]+)\) +Time elapsed: .*<<< (?:FAILURE|ERROR)!)re",
    R"re((?:\[ERROR\] )?+(?!Tests run)(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!)re",
    R"re((\S+ > .+) FAILED$)re",
    R"re(\d+\) ([^\s(]+)\(([\w.$]+)\)$)re",
    R"re( *MethodSource \[(?=.*methodName = '(\w+)')className = '([\w.$]+)')re",
    // cargo, also with --quiet
    R"re(test (.+) \.\.\. FAILED$)re",
    R"re((.+) --- FAILED$)re",
    // go
    R"re( *--- FAIL: (\S+))re",
    // CTest, GoogleTest and Meson
    R"re(\s+\d+ - (.+) \((?:Failed|Timeout|SEGFAULT|ILLEGAL|INTERRUPT|NUMERICAL|OTHER_FAULT|Not Run|Subprocess \w+|SIG\w+)\))re",
    R"re(\[  FAILED  \] ([\w/]+\.[\w/]+))re",
    R"re( *\d+/\d+ (\S.*?) +(?:FAIL|TIMEOUT|ERROR) +[\d.]+s)re",
};

const std::vector<Pattern>& failure_patterns() {
  static const std::vector<Pattern> patterns = [] {
    std::vector<Pattern> compiled;
    compiled.reserve(kFailureLines.size());
    for (const char* line : kFailureLines)
      compiled.push_back(Pattern::compile(cat('^', line)).value());
    return compiled;
  }();
  return patterns;
}

std::string without_colours(std::string_view line) {
  std::string plain;
  for (std::size_t start = 0; (start = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, start);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;", start + 2), line.size() - 1) +
                       1);
  }
  plain += line;
  if (plain.ends_with('\r')) plain.pop_back();
  return plain;
}

std::string failure_named_in(const std::string& line) {
  for (const Pattern& pattern : failure_patterns()) {
    const auto matches = pattern.find_all(line);
    if (!matches || matches->empty()) continue;
    const Pattern::Groups& groups = matches->front();
    return cat(groups[2], groups[2].empty() ? "" : ".", groups[1]);
  }
  return {};
}

// After its totals, Mocha numbers each failure, and gives each suite and the title on a line of its
// own. The title ends in a colon.
class MochaFailures {
 public:
  // A test's full title, as --grep takes it, once its last line has come.
  std::string take(std::string_view line) {
    const std::string_view text = trim(line);
    if (text.ends_with(" failing") && parse_number<unsigned>(text.substr(0, text.find(' '))))
      next_number_ = 1;
    const std::string start = cat("  ", next_number_, ") ");
    if (next_number_ > 0 && line.starts_with(start)) {
      ++next_number_;
      title_ = trim(line.substr(start.size()));
    } else if (!title_.empty()) {
      title_ += cat(' ', text);
    }
    if (title_.size() > kLongestReportLine) title_.clear();
    if (!title_.ends_with(':')) return "";
    title_.pop_back();
    return std::exchange(title_, "");
  }

 private:
  unsigned next_number_ = 0;
  std::string title_;
};

}  // namespace

std::vector<std::string> failing_tests(std::string_view output) {
  std::vector<std::string> names;
  std::string jest_suite;
  MochaFailures mocha;
  for (const std::string_view raw : split(output, '\n')) {
    const std::string line = to_valid_utf8(without_colours(raw.substr(0, kLongestReportLine)));
    if (trim(line).starts_with("FAIL ")) jest_suite = trim(trim(line).substr(5));
    std::string name = mocha.take(line);
    if (name.empty()) name = failure_named_in(line);
    if (name == "Test suite failed to run") name = jest_suite;
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    if (names.size() == kMostFailingTests) break;
  }
  return names;
}

}  // namespace sandboxd::plans
