#include "sandbox/jobs/explain.h"

#include <csignal>

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(Explain, TheDaemonsOwnInterventionOutranksWhatFollowedFromIt) {
  Observations seen{.limits = {.timeout = Millis(2000)},
                    .exit = CommandExited{.wait_status = SIGKILL},
                    .usage = {.breach = Breach::memory}};
  EXPECT_EQ(explain(seen).reason, "killed: out of memory (limit 2G); raise --memory");
  seen.stop_cause = StopCause::timeout;
  EXPECT_EQ(explain(seen).exit_status(), 124);
}

TEST(Explain, ABreachIsNoSuccessEvenIfTheCommandExitedFirst) {
  EXPECT_EQ(explain({.exit = CommandExited{}, .usage = {.breach = Breach::disk}}).exit_status(),
            137);
}

// Guard 28.
TEST(Explain, AMissingListenerIsReported) {
  EXPECT_THAT(explain({.exit = CommandExited{.had_listener = false}}).warnings,
              ElementsAre(HasSubstr("no seccomp listener")));
}

}  // namespace
}  // namespace sandboxd
