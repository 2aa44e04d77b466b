#include "mcp/analysis/import_graph.h"

#include "tests/unit/support.h"

namespace sandboxd::analysis {
namespace {

TEST(Cycles, AreStronglyConnectedSetsLargestFirst) {
  EXPECT_EQ(find_cycles({{1}, {0, 2}, {3}, {4, 5}, {2}, {}, {0, 5}}), (Edges{{2, 3, 4}, {0, 1}}));
  EXPECT_EQ(find_cycles({{1, 2}, {3}, {3}, {}}), Edges{});
}

TEST(Cycles, ALongRingNeedsNoDeepStack) {
  constexpr ModuleId kModules = 500'000;
  Edges ring;
  for (ModuleId next = 1; next <= kModules; ++next) ring.push_back({next % kModules});
  EXPECT_EQ(find_cycles(ring).at(0).size(), kModules);
}

}  // namespace
}  // namespace sandboxd::analysis
