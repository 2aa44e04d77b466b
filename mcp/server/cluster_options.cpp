#include "mcp/server/cluster_options.h"

#include <sys/signalfd.h>

#include <csignal>

#include "base/encoding.h"
#include "base/files.h"
#include "base/names.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kShortestClusterSecret = 32;

Result<SharedSecret> read_secret(const std::string& path) {
  const std::string text = TRY(decode_text(TRY(read_file(path, 4 * kKiB)))).utf8;
  if (trim(text).size() < kShortestClusterSecret)
    return invalid(cat(path, " has fewer than ", kShortestClusterSecret, " characters"),
                   "make one with: openssl rand -hex 32");
  return SharedSecret::from(trim(text));
}

Result<Fd> catch_drain_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  TRY(check(sigprocmask(SIG_BLOCK, &signals, nullptr), "block signals"));
  return own(signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals");
}

}  // namespace

void ClusterOptions::add_to(CommandLine& command_line) {
  command_line.topic("Many machines");
  command_line.value("--node", "NAME", node_,
                     "Be this node of a cluster; the name stays with the state folder");
  command_line.value("--peers", "FILE|dns:NAME:PORT", peers_,
                     "The other nodes, as lines of NAME URL, or as a name's addresses");
  command_line.value("--cluster-secret", "FILE", secret_file_, "The secret that all nodes share");
  command_line.values("--retired", "NAME", retired_, "This node is gone for good");
  command_line.value("--keys", "FILE", keys_file_,
                     "Take the API keys from this keys.json, and follow its changes");
}

Result<> ClusterOptions::add_to(NarrowRequest& ceiling, bool serves_http,
                                const PathContext& paths) const {
  if (keys_file_ && !ceiling.needs_key)
    return invalid("--keys is for a server that asks for keys",
                   "give --http, and leave --no-auth out");
  if (keys_file_) ceiling.keys_file = paths.resolve(*keys_file_);
  // Sandboxes see /etc, /opt and the project, with the server's own rights.
  for (const auto* file : {&keys_file_, &secret_file_}) {
    if (*file) ceiling.caller.policy.hide.push_back(paths.resolve(**file));
  }
  if (!node_ && !peers_ && !secret_file_ && retired_.empty()) return {};
  if (!node_ || !peers_ || !secret_file_ || !serves_http)
    return invalid("a node needs --http, --node, --peers and --cluster-secret", "give all four");
  TRY(in_context(check_name(*node_), "--node"));
  ceiling.node_tag = cluster::tag_of_node(*node_);
  set_own_node_tag(ceiling.node_tag);
  return {};
}

Result<std::optional<cluster::Nodes::Settings>> ClusterOptions::open(
    const PathContext& paths, const Locations& locations) const {
  if (!node_ || !peers_ || !secret_file_) return std::nullopt;
  // The dialer is forked before the secret is read, and so never has it.
  return cluster::Nodes::Settings{
      .name = *node_,
      .dialer = TRY(
          cluster::Dialer::start({*node_,
                                  peers_->starts_with("dns:") ? *peers_ : paths.resolve(*peers_),
                                  {retired_.begin(), retired_.end()},
                                  locations.state_folder})),
      .secret = TRY(in_context(read_secret(paths.resolve(*secret_file_)), "--cluster-secret")),
      .drain_signal = TRY(catch_drain_signal())};
}

}  // namespace sandboxd::mcp
