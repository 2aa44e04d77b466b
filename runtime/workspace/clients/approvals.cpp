#include "workspace/clients/approvals.h"

#include <algorithm>

namespace sandboxd {

Lease Approvals::open_page() {
  const std::scoped_lock lock(mutex_);
  Lease lease = pages_.share();
  if (!lease) lease = Lease::create();
  pages_ = Lease::Observer(lease);
  return lease;
}

std::list<Approvals::Entry>::iterator Approvals::find(const std::string& workspace_id,
                                                      const std::string& kind) {
  return std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.approval.workspace_id == workspace_id && entry.approval.kind == kind;
  });
}

// A plan announces its own question, when it is stored.
void Approvals::announce(EventType type, const Entry& entry) {
  if (entry.approval.kind != kApplyQuestion) return;
  events_.publish({.type = type,
                   .origin = entry.origin,
                   .kind = kApplyQuestion,
                   .text = "May the changes be applied?",
                   .subject_id = entry.approval.subject,
                   .success = entry.decision && entry.decision->agrees});
}

ApprovalState Approvals::ask(const EventOrigin& origin, const ApprovalRequest& request) {
  constexpr std::chrono::hours kLifetime{1};
  constexpr Millis kLongestWait{2000};
  const Approval& approval = request.approval;
  const auto ours = [&] {
    const auto found = find(approval.workspace_id, approval.kind);
    return found != entries_.end() && found->approval == approval ? found : entries_.end();
  };
  std::unique_lock lock(mutex_);
  std::erase_if(entries_, [](const Entry& entry) { return entry.expires < Clock::now(); });
  if (ours() == entries_.end() && !request.withdraws) {
    if (const auto older = find(approval.workspace_id, approval.kind); older != entries_.end())
      entries_.erase(older);
    announce(EventType::question,
             entries_.emplace_back(approval, origin, Clock::now() + kLifetime));
  }
  decided_.wait_for(lock, std::clamp(request.wait, Millis(0), kLongestWait), [&] {
    return ours() == entries_.end() || ours()->decision || !pages_.is_held();
  });
  ApprovalState state{pages_.is_held()};
  const auto entry = ours();
  if (entry == entries_.end() || (!entry->decision && !request.withdraws)) return state;
  if (!entry->decision) announce(EventType::answer, *entry);
  state.decision = std::move(entry->decision);
  entries_.erase(entry);
  return state;
}

void Approvals::decide(const DecideRequest& request) {
  const std::scoped_lock lock(mutex_);
  const auto entry = find(request.workspace_id, request.kind);
  if (entry == entries_.end() || entry->decision) return;
  entry->decision = request.decision;
  announce(EventType::answer, *entry);
  decided_.notify_all();
}

std::vector<Approval> Approvals::waiting() {
  const std::scoped_lock lock(mutex_);
  std::vector<Approval> approvals;
  for (const Entry& entry : entries_) {
    if (!entry.decision && entry.expires > Clock::now()) approvals.push_back(entry.approval);
  }
  return approvals;
}

}  // namespace sandboxd
