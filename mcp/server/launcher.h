#pragma once

#include <memory>
#include <mutex>

#include "base/locations.h"
#include "wire/messages.h"

namespace sandboxd::mcp {

// A child process that keeps the one right that the front gives up: reaching the daemon. It reads
// nothing of what the front sends, and narrows each connection before it hands it over.
class Launcher {
 public:
  // Call it before any thread starts.
  static Result<Launcher> start(const Locations& locations, const NarrowRequest& ceiling);

  [[nodiscard]] Result<Fd> connect() const;

 private:
  explicit Launcher(Fd channel) : channel_(std::move(channel)) {}

  Fd channel_;
  std::unique_ptr<std::mutex> turn_ = std::make_unique<std::mutex>();
};

}  // namespace sandboxd::mcp
