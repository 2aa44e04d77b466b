#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "ipc/report.h"

namespace sandboxd {

struct NetworkEvents {
  std::vector<DeniedHost> denied;
  // For each kind of denial, "what was denied; the remedy".
  std::vector<std::string> reasons;
  std::vector<std::string> problems;
};

// The latest denials and failures in one sandbox's network. Safe from any thread.
class NetworkLog {
 public:
  using OnDenial = std::function<void(const DeniedHost&)>;
  explicit NetworkLog(OnDenial on_denial) : on_denial_(std::move(on_denial)) {}

  // An empty `why` means that no rule allows the host.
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

  OnDenial on_denial_;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::uint64_t total_ = 0;
};

}  // namespace sandboxd
