#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "ipc/gateway_messages.h"
#include "ipc/question_messages.h"

namespace sandboxd {

// The lookups of one sandbox that wait for a person. Safe from any thread.
class QuestionQueue {
 public:
  static constexpr std::size_t kMostWaiting = 8;
  // After this many questions with no yes in this time, no more are asked.
  static constexpr std::size_t kMostDeclined = 20;
  static constexpr std::chrono::minutes kDeclinedTime{10};
  // A host that got no answer is not asked about again for this long.
  static constexpr std::chrono::minutes kQuietTime{1};

  // Returns whether the question is new. It fails, with the reason, if the answer is no at once.
  Result<bool> hold(const std::string& host, const Lookup& lookup, Millis timeout);
  // Gives up one lookup if too many are held. Its question stays.
  std::optional<Lookup> take_surplus();
  void refuse(const std::string& host);
  // After the worker is lost, its lookups can get no response.
  void forget_lookups();

  struct Settled {
    std::string host;
    std::vector<Lookup> lookups;
    // Empty if the host is now allowed.
    std::string why_not;
  };
  // Takes out the questions that the policy now allows or no longer asks, and those that have been
  // refused or have expired.
  std::vector<Settled> take_settled(const NetworkPolicy& policy);
  [[nodiscard]] Clock::time_point next_deadline() const;
  // With no origin.
  [[nodiscard]] std::vector<HostQuestion> waiting() const;

 private:
  struct Question {
    Clock::time_point deadline;
    std::vector<Lookup> lookups;
  };
  struct Declined {
    std::string host;
    Clock::time_point time;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Question> waiting_;
  std::set<std::string> refused_;
  std::deque<Declined> declined_;
};

}  // namespace sandboxd
