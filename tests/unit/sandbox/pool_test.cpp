#include "sandbox/pool.h"

#include <set>

#include "tests/unit/runtime_fixture.h"

namespace sandboxd {
namespace {

class PoolTest : public RuntimeTest {
 public:
  // Builds in the background refer to the pool.
  ~PoolTest() override { scheduler.background.finish(); }

  SandboxSpec spec_with(std::uint64_t memory) {
    return must(workspaces.specs.build(caller(memory), {}));
  }
  // Returns once all builds that were asked for have ended.
  void settle() { scheduler.background.finish(); }
  std::uint64_t count(const char* counter) { return telemetry.counters.all()[counter]; }

  Pool pool{sandboxes, 2};
};

TEST_F(PoolTest, BuildsOnDemandWhenEmpty) {
  EXPECT_TRUE(must(pool.take(spec_with(64 * kMiB)))->alive());
  EXPECT_EQ(count("pool_misses"), 1);
  EXPECT_EQ(pool.size(), 0);
}

TEST_F(PoolTest, GrowsToItsSizeAsCallersFindItEmptyAndHandsEachOutOnce) {
  const SandboxSpec spec = spec_with(64 * kMiB);
  std::set<std::shared_ptr<Sandbox>> taken;
  for (const std::size_t ready : {1U, 2U, 2U}) {
    pool.refill(spec, {});
    pool.refill(spec, {});
    while (pool.size() < ready) std::this_thread::yield();
    ASSERT_EQ(count("sandboxes_built"), taken.size() + ready);
    for (std::size_t number = 0; number <= ready; ++number) taken.insert(must(pool.take(spec)));
  }
  settle();
  EXPECT_EQ(pool.size(), 0);
  EXPECT_EQ(taken.size(), 8);
  EXPECT_EQ(count("pool_hits"), 5);
  EXPECT_EQ(count("pool_misses"), 3);
}

TEST_F(PoolTest, ServesOnlyAnEqualSpec) {
  pool.refill(spec_with(64 * kMiB), {});
  settle();
  EXPECT_EQ(must(pool.take(spec_with(128 * kMiB)))->spec().limits.memory, 128 * kMiB);
  EXPECT_EQ(count("pool_hits"), 0);
  EXPECT_EQ(pool.size(), 1);
}

TEST_F(PoolTest, KeepsOnlyTheSpecsThatWereUsedLast) {
  for (std::uint64_t index = 1; index <= Pool::kMostSpecs + 1; ++index)
    pool.refill(spec_with(index * 64 * kMiB), {});
  settle();
  EXPECT_EQ(pool.size(), Pool::kMostSpecs);
  must(pool.take(spec_with(64 * kMiB)));
  EXPECT_EQ(count("pool_hits"), 0);
  must(pool.take(spec_with(128 * kMiB)));
  EXPECT_EQ(count("pool_hits"), 1);
}

TEST_F(PoolTest, DropsWhatWasNotUsedSinceTheCutoff) {
  const Clock::time_point before = Clock::now() - Millis(1);
  pool.refill(spec_with(64 * kMiB), {});
  settle();
  pool.drop_unused_since(before);
  EXPECT_EQ(pool.size(), 1);
  pool.drop_unused_since(Clock::now());
  EXPECT_EQ(pool.size(), 0);
}

TEST_F(PoolTest, BuildsNothingOnceTheDaemonStops) {
  const SandboxSpec spec = spec_with(64 * kMiB);
  raise_event(scheduler.stopping);
  pool.refill(spec, {});
  settle();
  EXPECT_EQ(pool.size(), 0);
}

}  // namespace
}  // namespace sandboxd
