#pragma once

#include <deque>
#include <mutex>

#include "wire/report.h"

namespace sandboxd {

struct NetworkEvents {
  std::vector<DeniedHost> denied;
  // For each kind of denial, "what was denied; the remedy".
  std::vector<std::string> reasons;
  std::vector<std::string> problems;
};

// The latest of what went wrong in one sandbox's network. Safe from any thread.
class NetworkLog {
 public:
  // Without `why`, no rule allows it.
  void deny(std::string host, std::optional<std::uint16_t> port, std::string why = {});
  void note(std::string problem);

  [[nodiscard]] std::uint64_t mark() const;
  [[nodiscard]] NetworkEvents since(std::uint64_t mark) const;

 private:
  struct Entry {
    // Empty for a problem.
    std::string host;
    std::optional<std::uint16_t> port;
    std::string text;
  };

  void add(Entry entry);

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::uint64_t total_ = 0;
};

}  // namespace sandboxd
