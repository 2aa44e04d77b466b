// The list of peers that the engine hands out.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sandboxd::cluster {

inline constexpr std::size_t kMostNodes = 1000;

struct ListedPeer {
  // Empty for one that DNS gave, which has to be asked.
  std::string name;
  std::string host;
  std::uint16_t port = 0;
  bool is_draining = false;

  [[nodiscard]] std::string address() const {
    return host.contains(':') ? cat('[', host, "]:", port) : cat(host, ':', port);
  }
};

struct PeerList {
  std::vector<ListedPeer> peers;
  std::set<std::string> retired;

  // Each line is `NAME URL`, `NAME URL draining` or `NAME retired`, and '#' starts a comment.
  static Result<PeerList> parse(std::string_view bytes);
};

// What stands for a node in its handles.
[[nodiscard]] std::string tag_of_node(std::string_view name);

}  // namespace sandboxd::cluster
