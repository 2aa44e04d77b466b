// Asks the client's user about the hosts that a call's processes look up, under --ask.

#include <algorithm>
#include <list>
#include <set>

#include "client/client.h"
#include "mcp/tools/running_call.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostParked = 16;

class HostAsker {
 public:
  HostAsker(DaemonLink& link, RunningCall::Handler handler)
      : link_(link), handler_(std::move(handler)) {}

  Result<ToolResult> serve(Call& call) {
    const Fd events = TRY(link_.borrow());
    TRY(sandboxd::call<Event>(events, SubscribeRequest{}));
    Work work = call.is_retry ? unpark(call) : Work{};
    if (!work.running) {
      Fd cancellation = TRY(make_event());
      work.running =
          std::make_unique<RunningCall>(handler_, call, std::move(cancellation), TRY(make_event()));
    }
    work.running->report_to(&call);
    follow(call, work, events);
    work.running->report_to(nullptr);
    if (!work.pending) return work.running->take_result();
    std::list<Work> dropped;
    const std::scoped_lock lock(mutex_);
    parked_.push_front(std::move(work));
    if (parked_.size() > kMostParked)
      dropped.splice(dropped.end(), parked_, std::prev(parked_.end()));
    return ToolResult{};
  }

 private:
  struct Work {
    std::unique_ptr<RunningCall> running;
    std::set<std::string> asked;
    // The question with which the last call ended.
    std::optional<HostQuestion> pending;
  };

  Work unpark(const Call& call) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        parked_, [&](const Work& work) { return work.running->arguments() == call.arguments; });
    if (found == parked_.end()) return {};
    Work work = std::move(*found);
    parked_.erase(found);
    return work;
  }

  // Returns once the handler has ended, or a question is pending.
  void follow(const Call& call, Work& work, const Fd& events) {
    if (const auto earlier = std::exchange(work.pending, {})) ask(call, work, *earlier);
    std::array watched{readable(work.running->finished()), readable(call.cancellation),
                       readable(events.get())};
    for (bool has_news = true; watched[0].revents == 0;) {
      if (has_news) ask_about_new_hosts(call, work);
      if (work.pending) return;
      wait_for_any(watched);
      if (watched[1].revents != 0) {
        work.running->cancel();
        watched[1].fd = -1;
      }
      has_news = watched[2].revents != 0 && reads_of_question(events, watched[2]);
    }
  }

  static bool reads_of_question(const Fd& events, pollfd& watched) {
    auto reply = read_message(events);
    if (!reply || reply->as<Error>() != nullptr) watched.fd = -1;
    const Event* event = reply ? reply->as<Event>() : nullptr;
    return event != nullptr &&
           (event->type == EventType::question || event->type == EventType::lost);
  }

  void ask_about_new_hosts(const Call& call, Work& work) {
    const std::string named = link_.named_workspace(call);
    for (const HostQuestion& question : waiting()) {
      if (!work.pending && question.id() == (named.empty() ? link_.default_workspace() : named) &&
          work.asked.insert(question.host).second)
        ask(call, work, question);
    }
  }

  std::vector<HostQuestion> waiting() {
    return link_.ask<Waiting>({}, WaitingRequest{}).value_or(Waiting{}).hosts;
  }

  void ask(const Call& call, Work& work, const HostQuestion& question) {
    const Consent consent =
        call.ask_person({.text = cat("A command in the sandbox asks to reach ", question.host,
                                     ". If you allow it, workspace ", question.id(),
                                     " can send data there from now on."),
                         .label = "Allow " + question.host,
                         .subject = cat("host ", question.id(), ' ', question.host),
                         .still_stands = [&] {
                           return std::ranges::any_of(waiting(), [&](const HostQuestion& other) {
                             return other.host == question.host && other.id() == question.id();
                           });
                         }});
    if (consent == Consent::pending) work.pending = question;
    // Otherwise it goes on waiting, for an answer from sandbox-ctl.
    if (consent == Consent::given || consent == Consent::refused)
      best_effort(link_.ask<Answered>(
          {}, AnswerRequest{question.id(), question.host, consent == Consent::given}));
  }

  DaemonLink& link_;
  RunningCall::Handler handler_;
  std::mutex mutex_;
  // The newest is first.
  std::list<Work> parked_;
};

}  // namespace

void ask_about_hosts(Tool& tool, DaemonLink& link) {
  tool.handler = [asker = std::make_shared<HostAsker>(link, std::move(tool.handler))](Call& call) {
    return asker->serve(call);
  };
}

}  // namespace sandboxd::mcp
