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

bool take_turn_in(Workspace& workspace) {
  const LockedWorkspace locked = workspace.lock();
  const bool goes_on = locked.sandbox && locked.sandbox.busy() && locked.sandbox->spec().watcher;
  if (!goes_on) workspace.is_followed() = false;
  if (goes_on && locked.sandbox->alive()) locked.follower.while_running();
  return goes_on;
}

}  // namespace

void LiveFollowing::run(const std::function<std::shared_ptr<SourceWatcher>()>& watcher_now,
                        const std::function<bool()>& take_turn, int stop) const {
  const auto wake = std::make_shared<const Fd>(make_event().value_or(Fd()));
  for (Clock::time_point earliest; !scheduler_.is_stopping();) {
    const auto watcher = watcher_now();
    const auto wait = [&](Clock::time_point deadline) {
      std::array events{readable(stop), readable(scheduler_.stopping.get()),
                        readable(watcher ? watcher->listen(wake) : -1), readable(wake->get())};
      const bool has_come = wait_for_any(events, deadline);
      clear_event(*wake);
      return has_come && events[0].revents == 0 && events[1].revents == 0;
    };
    // Only the first turn has not been listened for.
    if (earliest != Clock::time_point() && wait(Clock::now() + kIdleTurn)) {
      const Clock::time_point latest = std::max(Clock::now() + kLongestBurst, earliest);
      while (Clock::now() < latest && wait(std::max(Clock::now() + kQuietTime, earliest))) {
      }
    } else if (watcher) {
      watcher->listen(wake);
    }
    const Clock::time_point start = Clock::now();
    if (is_readable(stop) || !take_turn()) return;
    // However busy the host is, the workload runs for at least half of the time.
    earliest =
        Clock::now() + std::min<Clock::duration>(Clock::now() - start, std::chrono::seconds(1));
  }
}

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
      run([&] { return watcher_of(*held); }, [&] { return take_turn_in(*held); }, -1);
    });
    if (!started) held->is_followed() = false;
    log_if_failed(started);
  };
  scheduler_.background.post(start, kFollowAfter);
}

LiveFollowing::Following LiveFollowing::follow_single_use(std::shared_ptr<Sandbox> sandbox,
                                                          GetWorkspace get_workspace) {
  auto event = sandbox->spec().watcher ? make_event() : Fd();
  if (!event || !*event) return {};
  const auto stop = std::make_shared<const Fd>(std::move(*event));
  std::string upper_path = join_path(sandbox->layers().scratch(), kProjectLayer);
  log_if_failed(scheduler_.threads.start(
      [this, stop, upper_path = std::move(upper_path), sandbox = std::move(sandbox),
       get_workspace = std::move(get_workspace), started = Clock::now()] {
        std::shared_ptr<Workspace> workspace;
        const auto take_turn = [&] {
          if (!workspace) {
            sandbox->running_view().show_edits();
            // A folder that is missing has been moved into a workspace.
            const auto upper = Folder::open(upper_path);
            const bool has_changes =
                Clock::now() - started >= kIdleTurn && (!upper || !upper->readable_names().empty());
            if (has_changes || sandbox->running_view().needs_worker()) workspace = get_workspace();
          }
          return !workspace || take_turn_in(*workspace);
        };
        run([&] { return sandbox->spec().watcher; }, take_turn, stop->get());
      }));
  return {stop.get(), Stop{stop}};
}

}  // namespace sandboxd
