#include "mcp/analysis/source/tree.h"

#include <algorithm>

namespace sandboxd::analysis {

bool is_test(std::string_view path) {
  constexpr std::array<std::string_view, 10> kMarks{
      "/test/", "/tests/", "/testdata/", "/__tests__/", "/test_",
      "_test.", ".test.",  ".spec.",     "Test.",       "Tests."};
  const std::string whole = cat('/', path);
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return whole.contains(mark); });
}

}  // namespace sandboxd::analysis
