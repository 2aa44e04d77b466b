#include "egress/question_queue.h"

#include <algorithm>

namespace sandboxd {
namespace {

constexpr const char* kRefused = "the answer was no";
constexpr const char* kUnanswered = "nobody answered in time";

}  // namespace

Result<bool> QuestionQueue::hold(const std::string& host, const Lookup& lookup, Millis timeout) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  while (!declined_.empty() && declined_.front().time + kDeclinedTime < now) declined_.pop_front();
  if (refused_.contains(host)) return invalid(kRefused);
  const bool is_new = !waiting_.contains(host);
  if (is_new && std::ranges::any_of(declined_, [&](const Declined& earlier) {
        return earlier.host == host && now < earlier.time + kQuietTime;
      }))
    return invalid(kUnanswered);
  if (is_new &&
      (waiting_.size() >= kMostWaiting || waiting_.size() + declined_.size() >= kMostDeclined))
    return invalid("nobody was asked, since there have been too many questions");
  std::vector<Lookup>& lookups =
      waiting_.try_emplace(host, Question{now + timeout}).first->second.lookups;
  lookups.push_back(lookup);
  return is_new;
}

std::optional<Lookup> QuestionQueue::take_surplus() {
  const std::scoped_lock lock(mutex_);
  std::size_t held = 0;
  std::vector<Lookup>* longest = nullptr;
  for (auto& [host, question] : waiting_) {
    held += question.lookups.size();
    if (longest == nullptr || question.lookups.size() > longest->size())
      longest = &question.lookups;
  }
  if (longest == nullptr || held <= kMostHeldLookups) return std::nullopt;
  Lookup oldest = longest->front();
  longest->erase(longest->begin());
  return oldest;
}

void QuestionQueue::refuse(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  refused_.insert(host);
}

void QuestionQueue::forget_lookups() {
  const std::scoped_lock lock(mutex_);
  for (auto& [host, question] : waiting_) question.lookups.clear();
}

std::vector<QuestionQueue::Settled> QuestionQueue::take_settled(const NetworkPolicy& policy) {
  const std::scoped_lock lock(mutex_);
  std::vector<Settled> settled;
  const Clock::time_point now = Clock::now();
  for (auto& [host, question] : waiting_) {
    const bool is_allowed = policy.allows(host, std::nullopt);
    const bool is_declined = !is_allowed && (refused_.contains(host) || now >= question.deadline);
    if (!is_allowed && !is_declined && policy.may_ask_about(host)) continue;
    if (is_declined) declined_.push_back({host, now});
    const char* why_not = refused_.contains(host) ? kRefused : kUnanswered;
    settled.push_back({host, std::move(question.lookups), is_allowed ? "" : why_not});
  }
  for (const Settled& question : settled) waiting_.erase(question.host);
  return settled;
}

Clock::time_point QuestionQueue::next_deadline() const {
  const std::scoped_lock lock(mutex_);
  Clock::time_point next = kNever;
  for (const auto& [host, question] : waiting_) next = std::min(next, question.deadline);
  return next;
}

std::vector<HostQuestion> QuestionQueue::waiting() const {
  const std::scoped_lock lock(mutex_);
  std::vector<HostQuestion> questions;
  questions.reserve(waiting_.size());
  for (const auto& [host, question] : waiting_) {
    const Millis left = std::chrono::ceil<Millis>(question.deadline - Clock::now());
    questions.push_back({.host = host, .expires = unix_milliseconds() + left.count()});
  }
  return questions;
}

}  // namespace sandboxd
