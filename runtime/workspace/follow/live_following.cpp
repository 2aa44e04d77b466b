#include "workspace/follow/live_following.h"

#include "telemetry/log.h"

namespace sandboxd {

namespace {

// Most commands have ended by then.
constexpr Millis kFollowAfter{30};
constexpr Millis kIdleTurn{500};
// An editor saves in several steps, which are shown as one.
constexpr Millis kQuietTime{8};
constexpr Millis kLongestBurst{40};

std::shared_ptr<SourceWatcher> watcher_of(const Workspace& workspace) {
  const auto sandbox = workspace.sandbox().sandbox;
  return sandbox ? sandbox->spec().watcher : nullptr;
}

bool take_turn_in(Workspace& workspace, bool has_news) {
  const LockedWorkspace locked = workspace.lock();
  const bool goes_on = locked.sandbox && locked.sandbox.busy() && locked.sandbox->spec().watcher;
  if (!goes_on) workspace.is_followed() = false;
  if (goes_on && (has_news || locked.follower.owes_a_scan()) && locked.sandbox->alive())
    locked.follower.while_running();
  return goes_on;
}

// Calls `take_turn` after each burst of edits, and twice a second, until it returns false or `stop`
// comes. It is told whether a process has run or the host has edited since the last turn.
void take_turns(const std::function<std::shared_ptr<Sandbox>()>& sandbox_now,
                const std::function<bool(bool has_news)>& take_turn, const std::stop_token& stop) {
  std::uint64_t samples = 0;
  for (bool has_news = true; !stop.stop_requested();) {
    auto sandbox = sandbox_now();
    const auto watcher = sandbox ? sandbox->spec().watcher : nullptr;
    const std::uint64_t edits = watcher ? watcher->edit_count() : 0;
    has_news = has_news || !watcher || !sandbox->watchdog().is_idle() ||
               std::exchange(samples, sandbox->watchdog().samples_taken()) !=
                   sandbox->watchdog().samples_taken();
    sandbox.reset();
    const Clock::time_point start = Clock::now();
    if (!take_turn(has_news)) return;
    // However busy the host is, the workload runs for at least half of the time.
    const Clock::time_point earliest =
        Clock::now() + std::min<Clock::duration>(Clock::now() - start, std::chrono::seconds(1));
    has_news = !watcher || watcher->wait_for_edits(edits, stop, Clock::now() + kIdleTurn);
    const Clock::time_point latest = std::max(Clock::now() + kLongestBurst, earliest);
    while (watcher && has_news && Clock::now() < latest &&
           watcher->wait_for_edits(watcher->edit_count(), stop,
                                   std::max(Clock::now() + kQuietTime, earliest))) {
    }
  }
}

}  // namespace

void LiveFollowing::follow(const std::shared_ptr<Workspace>& workspace) {
  if (!watcher_of(*workspace) || workspace->is_followed().exchange(true)) return;
  const auto start = [this, weak = std::weak_ptr(workspace)] {
    const auto held = weak.lock();
    if (!held || scheduler_.is_stopping()) return;
    if (const auto locked = held->try_lock(); locked && !locked->sandbox.busy()) {
      held->is_followed() = false;
      return;
    }
    const auto started = scheduler_.threads.start([this, held] {
      take_turns([&] { return held->sandbox().sandbox; },
                 [&](bool has_news) { return take_turn_in(*held, has_news); }, stop_.get_token());
    });
    if (!started) held->is_followed() = false;
    log_if_failed(started);
  };
  scheduler_.background.post(start, kFollowAfter);
}

LiveFollowing::Following LiveFollowing::follow_single_use(std::shared_ptr<Sandbox> sandbox,
                                                          GetWorkspace get_workspace) {
  Following following;
  if (!sandbox->spec().watcher) return following;
  log_if_failed(
      scheduler_.threads.start([stop = following.stop.get_token(), sandbox = std::move(sandbox),
                                get_workspace = std::move(get_workspace), started = Clock::now()] {
        std::shared_ptr<Workspace> workspace;
        bool is_unchecked = false;
        const auto take_turn = [&](bool has_news) {
          is_unchecked = is_unchecked || has_news;
          if (!workspace && is_unchecked) {
            sandbox->running_view().show_edits();
            is_unchecked = Clock::now() - started < kIdleTurn;
            const auto upper = Folder::open(sandbox->layers().upper_of(kProjectLayer));
            const bool has_changes = !is_unchecked && (!upper || !upper->readable_names().empty());
            if (has_changes || sandbox->running_view().needs_worker()) workspace = get_workspace();
            has_news = true;
          }
          return !workspace || take_turn_in(*workspace, has_news);
        };
        take_turns([&] { return sandbox; }, take_turn, stop);
      }));
  return following;
}

}  // namespace sandboxd
