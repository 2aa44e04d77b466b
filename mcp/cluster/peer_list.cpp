#include "mcp/cluster/peer_list.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/names.h"
#include "base/tokens.h"
#include "policy/url.h"

namespace sandboxd::cluster {
namespace {

constexpr const char* kLineForms =
    "write NAME http://HOST:PORT, with 'draining' after it or not, or NAME retired";

Result<> add_line(PeerList& list, const std::vector<std::string_view>& words) {
  const std::string name(words[0]);
  if (words.size() < 2 || words.size() > 3 || (words.size() == 3 && words[2] != "draining"))
    return invalid("it cannot be read", kLineForms);
  TRY(check_name(name));
  if (words.size() == 2 && words[1] == "retired") {
    list.retired.insert(name);
    return {};
  }
  const auto url = Url::parse(words[1]);
  if (!url || !url->credentials.empty()) return invalid("it has no URL", kLineForms);
  const ListedPeer peer{name, url->host,
                        url->port.value_or(url->scheme == "https" ? kHttpsPort : kHttpPort),
                        words.size() == 3};
  // While an engine replaces a node, it may list the old one too.
  std::erase_if(list.peers, [&](const ListedPeer& other) { return other.name == name; });
  list.peers.push_back(peer);
  return list.peers.size() <= kMostNodes
             ? Result<>()
             : invalid(cat("a cluster may have ", kMostNodes, " nodes"));
}

}  // namespace

Result<PeerList> PeerList::parse(std::string_view bytes) {
  std::string text = TRY(decode_text(bytes)).utf8;
  replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::ranges::replace(text, '\t', ' ');
  PeerList list;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(line.substr(0, line.find('#')), ' ');
    if (!words.empty())
      TRY(in_context(add_line(list, words), "the line '", trim(line).substr(0, 100), "'"));
  }
  return list;
}

std::string tag_of_node(std::string_view name) {
  return derive_token(name, "node").substr(0, kNodeTagSize);
}

}  // namespace sandboxd::cluster
