#pragma once

#include <memory>
#include <mutex>

#include "ipc/messages.h"
#include "policy/locations.h"

namespace sandboxd::mcp {

// A child process that connects to the daemon for the confined server, which no longer can. It
// parses nothing that the server sends, and restricts each connection (NarrowRequest) before
// handing it over.
class Launcher {
 public:
  // Call this before any thread starts.
  static Result<Launcher> start(const Locations& locations, const NarrowRequest& ceiling);

  [[nodiscard]] Result<Fd> connect() const;

 private:
  explicit Launcher(Fd channel) : channel_(std::move(channel)) {}

  Fd channel_;
  std::unique_ptr<std::mutex> turn_ = std::make_unique<std::mutex>();
};

}  // namespace sandboxd::mcp
