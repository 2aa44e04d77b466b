#pragma once

#include <deque>
#include <mutex>

#include "ipc/report.h"

namespace sandboxd {

struct NetworkEvents {
  std::vector<DeniedHost> denied;
  std::vector<DeniedRequest> denied_requests;
  // For each kind of denial, "what was denied; the remedy".
  std::vector<std::string> reasons;
  std::vector<std::string> problems;
};

// Hears what happens in a sandbox's network, as it happens. It may be called from any thread.
class NetworkListener {
 public:
  // `kind` is "host" or "request".
  virtual void on_denial(const char* kind, const std::string& denied) = 0;
  virtual void on_question(const std::string& host) = 0;
  virtual void on_answer(const std::string& host, bool is_allowed) = 0;

 protected:
  ~NetworkListener() = default;
};

// The latest denials and failures in one sandbox's network. Safe from any thread.
class NetworkLog {
 public:
  explicit NetworkLog(NetworkListener& listener) : listener_(listener) {}

  // An empty `why` means that no rule allows the host.
  void deny(std::string host, std::optional<std::uint16_t> port, std::string why = {});
  void deny(DeniedRequest request, std::string why);
  void note(std::string problem);

  [[nodiscard]] std::uint64_t mark() const;
  [[nodiscard]] NetworkEvents since(std::uint64_t mark) const;

 private:
  struct Entry {
    // Empty for a problem or a request.
    std::string host;
    std::optional<std::uint16_t> port;
    std::string text;
    std::optional<DeniedRequest> request;
  };

  void add(Entry entry);

  NetworkListener& listener_;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::uint64_t total_ = 0;
};

}  // namespace sandboxd
