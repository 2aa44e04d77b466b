#pragma once

#include <array>
#include <map>
#include <mutex>

#include "base/json.h"
#include "ipc/messages.h"

namespace sandboxd::mcp {

// Request counts and latencies for one server. Every label comes from a fixed set.
class Metrics {
 public:
  void count_request(const std::string& route, unsigned status, Clock::duration time);
  // `error_type` is empty for a success.
  void count_call(const std::string& tool, std::string_view error_type, Clock::duration time);

  [[nodiscard]] Json as_json() const;
  // The same figures, and the daemon's, in Prometheus's text format.
  [[nodiscard]] std::string as_prometheus(const Status& status) const;

 private:
  // The upper bounds of the histogram buckets, in seconds.
  static constexpr std::array kBounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.1,
                                      0.25,  1.0,    2.5,   10.0, 45.0};

  struct Series {
    // Counts by HTTP status, or by error type.
    std::map<std::string, std::uint64_t> outcomes;
    std::uint64_t count = 0;
    double seconds = 0;
    // Cumulative buckets: how many took no longer than each of kBounds.
    std::array<std::uint64_t, kBounds.size()> within{};

    void add(std::string_view outcome, Clock::duration time);
    [[nodiscard]] Json as_json(const char* outcomes_name) const;
  };
  class Page;

  mutable std::mutex mutex_;
  std::map<std::string, Series> routes_;
  std::map<std::string, Series> tools_;
};

}  // namespace sandboxd::mcp
