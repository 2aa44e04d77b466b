#include "mcp/e2b/processes.h"

#include <algorithm>
#include <system_error>
#include <thread>

#include "mcp/e2b/responses.h"

namespace sandboxd::e2b {
namespace {

constexpr std::size_t kMostUnread = kMiB;
constexpr std::chrono::seconds kKeepaliveInterval{25};

}  // namespace

Subscription::Unread Subscription::take() {
  const std::scoped_lock lock(mutex_);
  clear_event(ready_);
  bytes_ = 0;
  taken_.notify_all();
  return std::exchange(unread_, {});
}

void Subscription::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  unread_ = {};
  taken_.notify_all();
}

Result<> Subscription::add(Stream stream, std::string_view bytes) {
  std::unique_lock lock(mutex_);
  if (is_polled_ && bytes_ >= kMostUnread)
    return fail(ErrorKind::resource_limit, "too many events were left unread");
  taken_.wait(lock, [this] { return is_closed_ || bytes_ < kMostUnread; });
  if (is_closed_) return {};
  unread_.output.emplace_back(stream, bytes);
  bytes_ += bytes.size();
  raise_event(ready_);
  return {};
}

void Subscription::end_with(const Result<Report>& end) {
  const std::scoped_lock lock(mutex_);
  unread_.end = end;
  raise_event(ready_);
}

Result<Process::Follower> Process::follow(bool is_polled) {
  auto subscription = std::make_shared<Subscription>(TRY(make_event()), is_polled);
  const std::scoped_lock lock(mutex_);
  if (has_ended_) return fail(ErrorKind::not_found, "the command has ended");
  std::erase_if(subscriptions_, [](const auto& other) { return other.use_count() == 1; });
  subscriptions_.push_back(subscription);
  return Follower(subscription.get(),
                  [kept = subscription](Subscription* /*same*/) { kept->close(); });
}

bool Process::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return has_ended_;
}

void Process::drive() {
  const auto pass_on = [this](Stream stream, std::string_view bytes) -> Result<> {
    std::unique_lock lock(mutex_);
    const auto subscriptions = subscriptions_;
    lock.unlock();
    for (const auto& subscription : subscriptions) TRY(subscription->add(stream, bytes));
    return {};
  };
  Result<> driven;
  while (driven && run->report() == nullptr) driven = run->step(pass_on);
  std::unique_lock lock(mutex_);
  has_ended_ = true;
  for (const auto& subscription : std::exchange(subscriptions_, {}))
    subscription->end_with(driven ? Result<Report>(*run->report()) : fail(driven.error()));
  lock.unlock();
  // A process that the command left would die of SIGPIPE if its streams were closed.
  while (driven && !run->is_drained()) driven = run->step(pass_on);
}

Result<> Processes::check_room(const std::string& owner, const std::optional<KeyInfo>& key) const {
  const std::uint64_t most = key ? 256 + (4 * key->limits.workspaces) : 4096;
  const std::scoped_lock lock(mutex_);
  if (std::cmp_less(std::ranges::count(all_, owner, &Process::owner), most)) return {};
  return fail(ErrorKind::resource_limit, cat(most, " commands and watchers are running already"),
              "end some of them");
}

Result<> Processes::add(const std::shared_ptr<Process>& process) {
  const std::scoped_lock lock(mutex_);
  const auto place = all_.insert(all_.end(), process);
  try {
    std::thread([this, process, place] {
      process->drive();
      const std::scoped_lock ending(mutex_);
      all_.erase(place);
    }).detach();
  } catch (const std::system_error&) {
    all_.erase(place);
    return fail(ErrorKind::resource_limit, "the server cannot start another thread", "try again");
  }
  return {};
}

std::vector<std::shared_ptr<Process>> Processes::in(const Sandbox& sandbox) const {
  std::vector<std::shared_ptr<Process>> found;
  const std::scoped_lock lock(mutex_);
  for (const auto& process : all_) {
    if (process->sandbox_id == sandbox.id() && process->owner == sandbox.info.owner &&
        !process->has_ended())
      found.push_back(process);
  }
  return found;
}

Result<Report> relay(HttpExchange& exchange, Subscription& follower, std::string_view keepalive,
                     const AttachedRun::OnOutput& on_output) {
  const std::optional<Millis> timeout = timeout_of(exchange.request);
  const Clock::time_point deadline = timeout ? Clock::now() + *timeout : kNever;
  while (true) {
    std::array events{readable(follower.ready().get()), hangup_of(exchange)};
    const bool has_news =
        wait_for_any(events, std::min(deadline, Clock::now() + kKeepaliveInterval));
    if (events[1].revents != 0) return fail(ErrorKind::disconnected, "the client has gone");
    Subscription::Unread unread = follower.take();
    for (const auto& [stream, bytes] : unread.output) TRY(on_output(stream, bytes));
    if (unread.end) return std::move(*unread.end);
    if (Clock::now() >= deadline) return fail(ErrorKind::timeout, "the call's time is up");
    if (!has_news) TRY(send_message(exchange, keepalive));
  }
}

}  // namespace sandboxd::e2b
