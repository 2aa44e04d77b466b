#include "mcp/plans/failing_tests.h"

#include <gmock/gmock.h>

namespace sandboxd::plans {
namespace {

using testing::ElementsAre;

TEST(FailingTests, OfPython) {
  EXPECT_THAT(failing_tests("\x1b[31mFAILED\x1b[0m tests/a.py::Sums::test_b[1 2] - assert 1 - 2\r\n"
                            "ERROR tests/c.py\nFAILED (failures=1)\n"
                            "FAIL: test_d (sums.Sums.test_d)\nERROR: test_e (sums.Sums)\n"),
              ElementsAre("tests/a.py::Sums::test_b[1 2]", "tests/c.py", "sums.Sums.test_d",
                          "sums.Sums.test_e"));
}

TEST(FailingTests, OfJavaScript) {
  EXPECT_THAT(
      failing_tests(
          "FAIL gone.test.js\n  ● Test suite failed to run\n"
          "FAIL ./a.test.js\n  ● Console\n  ● sums › adds\n  ● sums › adds\n"
          " FAIL  b.test.ts > sums > takes\n"
          "    not ok 2 - halves\nnot ok 3 - later # TODO\n✖ failing tests:\n✖ doubles (1.5ms)\n"),
      ElementsAre("gone.test.js", "sums › adds", "b.test.ts > sums > takes", "halves", "doubles"));
}

TEST(FailingTests, OfJava) {
  EXPECT_THAT(
      failing_tests(
          "[ERROR] Tests run: 1, Failures: 1, Time elapsed: 0.1 s <<< FAILURE! - in c.ATest\n"
          "[ERROR] adds(c.ATest)  Time elapsed: 0.01 s  <<< FAILURE!\n"
          "[ERROR] c.BTest.takes -- Time elapsed: 0.01 s <<< ERROR!\n"
          "CTest > halves() FAILED\n> Task :test FAILED\n1) doubles(c.DTest)\n"
          "    MethodSource [className = 'c.ETest', methodName = 'negates', methodParameterTypes = "
          "'']\n"),
      ElementsAre("c.ATest.adds", "c.BTest.takes", "CTest > halves()", "c.DTest.doubles",
                  "c.ETest.negates"));
}

TEST(FailingTests, OfCompiledLanguages) {
  EXPECT_THAT(failing_tests("test sums::adds ... FAILED\ntest sums::takes ... ok\n"
                            "    --- FAIL: TestSums/halves (0.00s)\n\t  2 - doubles (SEGFAULT)\n"
                            "[  FAILED  ] Sums.Negates (0 ms)\n[  FAILED  ] 1 test, listed below:\n"
                            "1/2 calc:unit / squares   FAIL   0.01s   exit status 1\n"),
              ElementsAre("sums::adds", "TestSums/halves", "doubles", "Sums.Negates",
                          "calc:unit / squares"));
}

}  // namespace
}  // namespace sandboxd::plans
