#include "egress/network_log.h"

#include <algorithm>
#include <ranges>

namespace sandboxd {
namespace {

constexpr std::size_t kMostEntries = 4096;
constexpr std::size_t kMostDenied = 50;
constexpr std::size_t kMostLines = 5;

void add_once(std::vector<std::string>& lines, const std::string& line) {
  if (lines.size() < kMostLines && std::ranges::count(lines, line) == 0) lines.push_back(line);
}

void add_request(NetworkEvents& events, const DeniedRequest& request, const std::string& why) {
  std::vector<DeniedRequest>& all = events.denied_requests;
  const auto known = std::ranges::find(all, request.text(), &DeniedRequest::text);
  if (known != all.end()) {
    ++known->count;
  } else if (all.size() < kMostDenied) {
    all.push_back(request);
  }
  add_once(events.reasons, cat("the network policy refused ", request.text(), ": ", why));
}

}  // namespace

void NetworkLog::deny(DeniedRequest request, std::string why) {
  listener_.on_denial("request", request.text());
  add({.text = std::move(why), .request = std::move(request)});
}

void NetworkLog::deny(std::string host, std::optional<std::uint16_t> port, std::string why) {
  listener_.on_denial("host", DeniedHost{host, port}.target());
  add({std::move(host), port, std::move(why)});
}

void NetworkLog::note(std::string problem) { add({.text = std::move(problem)}); }

void NetworkLog::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  entries_.push_back(std::move(entry));
  ++total_;
  if (entries_.size() > kMostEntries) entries_.pop_front();
}

std::uint64_t NetworkLog::mark() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

NetworkEvents NetworkLog::since(std::uint64_t mark) const {
  const std::scoped_lock lock(mutex_);
  NetworkEvents events;
  std::vector<std::string> unlisted;
  const std::size_t older =
      entries_.size() - std::min<std::uint64_t>(entries_.size(), total_ - mark);
  for (const Entry& entry : entries_ | std::views::drop(older)) {
    if (entry.host.empty()) {
      entry.request ? add_request(events, *entry.request, entry.text)
                    : add_once(events.problems, entry.text);
      continue;
    }
    const auto known = std::ranges::find_if(events.denied, [&](const DeniedHost& denied) {
      return denied.host == entry.host && denied.port == entry.port;
    });
    if (known != events.denied.end()) {
      ++known->count;
    } else if (events.denied.size() < kMostDenied) {
      events.denied.push_back({entry.host, entry.port, 1});
    }
    const std::string target = DeniedHost{entry.host, entry.port}.target();
    if (entry.text.empty()) add_once(unlisted, target);
    if (!entry.text.empty())
      add_once(events.reasons, cat("the network policy denied ", target, ": ", entry.text));
  }
  if (!unlisted.empty()) {
    events.reasons.insert(
        events.reasons.begin(),
        cat("the network policy denied ", join(unlisted, ", "), "; allow it with --allow-host ",
            unlisted.front(),
            " or network.allow, or with --allow-packages if it is a package index"));
  }
  return events;
}

}  // namespace sandboxd
