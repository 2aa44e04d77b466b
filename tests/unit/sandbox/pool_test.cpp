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

TEST_F(PoolTest, FillsToItsSizeAndHandsEachOutOnce) {
  const SandboxSpec spec = spec_with(64 * kMiB);
  pool.refill(spec, {});
  pool.refill(spec, {});
  settle();
  ASSERT_EQ(pool.size(), 2);
  const std::set taken{must(pool.take(spec)), must(pool.take(spec)), must(pool.take(spec))};
  EXPECT_EQ(taken.size(), 3);
  EXPECT_EQ(count("pool_hits"), 2);
  EXPECT_EQ(count("pool_misses"), 1);
}

TEST_F(PoolTest, ServesOnlyAnEqualSpec) {
  pool.refill(spec_with(64 * kMiB), {});
  settle();
  EXPECT_EQ(must(pool.take(spec_with(128 * kMiB)))->spec().limits.memory, 128 * kMiB);
  EXPECT_EQ(count("pool_hits"), 0);
  EXPECT_EQ(pool.size(), 2);
}

TEST_F(PoolTest, KeepsOnlyTheSpecsThatWereUsedLast) {
  for (std::uint64_t index = 1; index <= Pool::kMostSpecs + 1; ++index)
    pool.refill(spec_with(index * 64 * kMiB), {});
  settle();
  EXPECT_EQ(pool.size(), 2 * Pool::kMostSpecs);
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
  EXPECT_EQ(pool.size(), 2);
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
