#include "telemetry/event_bus.h"

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

bool any_origin(const EventOrigin& /*origin*/) { return true; }

TEST(EventBus, GivesEachSubscriberWhatItsFilterAllows) {
  EventBus bus;
  const auto all = must(bus.subscribe(any_origin));
  const auto some =
      must(bus.subscribe([](const EventOrigin& origin) { return origin.owner == "b"; }));
  bus.publish({.origin = {.owner = "a"}, .text = "first"});
  EXPECT_FALSE(is_readable(some->ready().get()));
  bus.publish({.origin = {.owner = "b"}, .text = "second"});
  EXPECT_EQ(some->take().value().text, "second");
  EXPECT_EQ(all->take().value().text, "first");
  EXPECT_TRUE(is_readable(all->ready().get()));
  EXPECT_EQ(all->take().value().text, "second");
  EXPECT_FALSE(all->take());
  EXPECT_FALSE(is_readable(all->ready().get()));
}

TEST(EventBus, AStalledSubscriberLosesTheOldestAndIsToldHowMany) {
  EventBus bus;
  const auto stalled = must(bus.subscribe(any_origin));
  for (std::uint64_t number = 0; number < EventBus::kLongestQueue + 5; ++number)
    bus.publish({.type = EventType::usage, .count = number});
  const Event lost = stalled->take().value();
  EXPECT_EQ(lost.type, EventType::lost);
  EXPECT_EQ(lost.count, 5);
  EXPECT_EQ(stalled->take().value().count, 5);
}

TEST(EventBus, KnowsWhenNobodyListens) {
  EventBus bus;
  auto subscription = must(bus.subscribe(any_origin));
  EXPECT_TRUE(bus.has_subscribers());
  subscription.reset();
  EXPECT_FALSE(bus.has_subscribers());
}

}  // namespace
}  // namespace sandboxd
