#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/fd.h"
#include "mcp/cluster/peer_list.h"

namespace sandboxd::cluster {

// A child process that reads the list of peers, and connects to them, for the confined server. It
// connects to no address that is not on that list. Safe from any thread.
class Dialer {
 public:
  struct Settings {
    std::string node;
    // A file's absolute path, or dns:NAME:PORT.
    std::string peers;
    std::set<std::string> retired;
    std::string state_folder;
  };

  struct Listing : PeerList {
    // Every node that this one has ever heard of, and that is not retired.
    std::set<std::string> known;
    // If the list cannot be read now, this says why, and the rest is as it last was.
    std::string problem;
    bool was_ever_read = false;
  };

  // Call this before any thread starts.
  static Result<Dialer> start(const Settings& settings);

  // Reads the list anew. The names in `heard_of` are remembered in the state folder.
  [[nodiscard]] Result<Listing> list(const std::set<std::string>& heard_of) const;
  // Gives a socket that has begun to connect.
  [[nodiscard]] Result<Fd> dial(const std::string& address) const;

 private:
  // There are two, so that no connection waits for DNS.
  struct Channel {
    Fd socket;
    std::mutex turn;
  };

  std::unique_ptr<Channel> listing_ = std::make_unique<Channel>();
  std::unique_ptr<Channel> dialing_ = std::make_unique<Channel>();
};

}  // namespace sandboxd::cluster
