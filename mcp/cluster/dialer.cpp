#include "mcp/cluster/dialer.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/files.h"
#include "base/json.h"
#include "base/names.h"
#include "base/path.h"
#include "ipc/command.h"
#include "ipc/daemon_socket.h"
#include "ipc/frame.h"
#include "ipc/sockets.h"
#include "policy/network.h"

namespace sandboxd::cluster {
namespace {

constexpr std::string_view kDnsPrefix = "dns:";

// IPv4 comes first, since that is where a server listens by default.
Result<std::vector<Address>> addresses_of(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &wanted, &found); status != 0)
    return fail(ErrorKind::not_found, cat(host, ": ", gai_strerror(status)));
  std::vector<Address> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = Address::of(entry->ai_addr)) addresses.push_back(*address);
  }
  freeaddrinfo(found);
  std::ranges::stable_sort(addresses, {}, &Address::family);
  return addresses;
}

// What the child process knows. Only `dial` runs beside the other methods.
class Directory {
 public:
  explicit Directory(Dialer::Settings settings) : settings_(std::move(settings)) {}

  // The file's first line is this node's name, and the others are the nodes that it has heard of.
  Result<> open() {
    TRY(open_private_folder(settings_.state_folder));
    const auto text = read_file(path());
    if (!text && text.error().error_number != ENOENT) return fail(text.error());
    const std::string stored = text.value_or(settings_.node);
    const std::vector<std::string_view> names = split(stored, '\n');
    if (!names.empty() && names[0] != settings_.node) {
      return fail(ErrorKind::conflict,
                  cat(settings_.state_folder, " is the volume of the node '",
                      names[0].substr(0, 64), "', whose name is in its handles"),
                  "give that name to --node, or use another SANDBOX_HOME");
    }
    for (const std::string_view name : names) known_.emplace(name);
    if (!is_dns()) {
      TRY(read_list());
    } else {
      TRY(in_context(dns_source(), "--peers"));
    }
    return save();
  }

  Json refresh(const Json& heard_of) {
    Result<> outcome = read_list();
    for (const Json& name : heard_of) {
      if (name.is_string() && check_name(name.get<std::string>()) && known_.size() < kMostNodes)
        known_.insert(name.get<std::string>());
    }
    Json peers = Json::array();
    for (const ListedPeer& peer : list_.peers) {
      if (!peer.name.empty()) known_.insert(peer.name);
      peers.push_back({peer.name, peer.host, peer.port, peer.is_draining});
    }
    list_.retired.insert(settings_.retired.begin(), settings_.retired.end());
    std::erase_if(known_, [&](const std::string& name) { return list_.retired.contains(name); });
    if (const auto saved = save(); !saved) outcome = saved;
    return {{"peers", peers},
            {"retired", list_.retired},
            {"known", known_},
            {"was_ever_read", was_ever_read_},
            {"problem", outcome ? "" : outcome.error().describe()}};
  }

  Result<Fd> dial(const std::string& address) {
    std::unique_lock lock(mutex_);
    const auto found = endpoints_.find(address);
    if (found == endpoints_.end()) return invalid("its address is unknown");
    const Endpoint endpoint = found->second;
    lock.unlock();
    Fd socket = TRY(make_stream_socket(endpoint.address.family()));
    tune_for_relaying(socket);
    const Address::WithPort place = endpoint.address.with_port(endpoint.port);
    if (connect(socket.get(), place.get(), place.size) < 0 && errno != EINPROGRESS)
      return fail_errno("connect");
    return socket;
  }

 private:
  [[nodiscard]] std::string path() const { return join_path(settings_.state_folder, "nodes"); }
  [[nodiscard]] bool is_dns() const { return settings_.peers.starts_with(kDnsPrefix); }

  [[nodiscard]] Result<ListedPeer> dns_source() const {
    const std::string_view text = std::string_view(settings_.peers).substr(kDnsPrefix.size());
    const std::size_t colon = text.rfind(':');
    if (colon == 0 || colon == std::string_view::npos)
      return invalid("it lacks a name or a port", "write dns:NAME:PORT");
    return ListedPeer{.host = std::string(text.substr(0, colon)),
                      .port = TRY(parse_port(text.substr(colon + 1)))};
  }

  Result<> read_list() {
    PeerList list;
    if (is_dns()) {
      const ListedPeer source = TRY(dns_source());
      for (const Address& address : TRY(addresses_of(source.host)))
        list.peers.push_back({.host = address.text(), .port = source.port});
    } else {
      list = TRY(in_context(PeerList::parse(TRY(in_context(read_file(settings_.peers), "--peers"))),
                            settings_.peers));
    }
    std::map<std::string, Endpoint> endpoints;
    for (const ListedPeer& peer : list.peers) {
      if (const auto found = addresses_of(peer.host); found && !found->empty())
        endpoints.emplace(peer.address(), Endpoint{found->front(), peer.port});
    }
    // An engine may hand out an empty file at first, which does not mean that this node is alone.
    was_ever_read_ = was_ever_read_ || is_dns() ||
                     std::ranges::count(list.peers, settings_.node, &ListedPeer::name) > 0;
    list_ = std::move(list);
    const std::scoped_lock lock(mutex_);
    endpoints_ = std::move(endpoints);
    return {};
  }

  Result<> save() {
    known_.erase(settings_.node);
    std::string text = cat(settings_.node, '\n', join(known_, "\n"), '\n');
    if (text == saved_) return {};
    TRY(replace_file(path(), text, Durability::survives_power_cut));
    saved_ = std::move(text);
    return {};
  }

  const Dialer::Settings settings_;
  PeerList list_;
  bool was_ever_read_ = false;
  std::set<std::string> known_;
  std::string saved_;
  std::mutex mutex_;
  std::map<std::string, Endpoint> endpoints_;
};

[[noreturn]] void serve_front(Directory& directory, const Fd& listing, const Fd& dialing) {
  prctl(PR_SET_NAME, "sandbox-dial");
  // Whoever reads the server's log must see its end as soon as the server exits.
  for (int stream = 0; stream < kStandardStreams; ++stream) dup2(listing.get(), stream);
  std::thread([&] {
    while (const auto request = receive_frame(listing, kNever))
      best_effort(send_frame(
          listing, dump_json(directory.refresh(parse_json(request->payload).value_or(Json()))),
          {}));
  }).detach();
  while (const auto request = receive_frame(dialing, kNever)) {
    const auto socket = directory.dial(request->payload);
    best_effort(socket ? send_frame(dialing, "ok", std::array{socket->get()})
                       : send_frame(dialing, socket.error().message, {}));
  }
  _exit(0);
}

Result<Frame> ask_child(const Fd& channel, std::mutex& turn, std::string_view request) {
  const std::scoped_lock lock(turn);
  best_effort(send_frame(channel, request, {}));
  auto reply = receive_frame(channel, kNever);
  if (!reply)
    return fail(reply.error().while_doing("the dialer").with_remedy("restart sandbox-mcp"));
  return reply;
}

}  // namespace

Result<Dialer> Dialer::start(const Settings& settings) {
  Directory directory(settings);
  TRY(directory.open());
  auto [listing, their_listing] = TRY(make_socket_pair());
  auto [dialing, their_dialing] = TRY(make_socket_pair());
  const pid_t child = fork();
  TRY(check(child, "start the dialer"));
  if (child == 0) {
    listing.reset();
    dialing.reset();
    serve_front(directory, their_listing, their_dialing);
  }
  Dialer dialer;
  dialer.listing_->socket = std::move(listing);
  dialer.dialing_->socket = std::move(dialing);
  return dialer;
}

Result<Dialer::Listing> Dialer::list(const std::set<std::string>& heard_of) const {
  const Json reply = TRY(
      parse_json(TRY(ask_child(listing_->socket, listing_->turn, dump_json(heard_of))).payload));
  Listing listing;
  for (const Json& peer : reply["peers"])
    listing.peers.push_back({peer[0], peer[1], peer[2], peer[3]});
  reply["retired"].get_to(listing.retired);
  reply["known"].get_to(listing.known);
  listing.problem = reply["problem"];
  listing.was_ever_read = reply["was_ever_read"];
  return listing;
}

Result<Fd> Dialer::dial(const std::string& address) const {
  Frame reply = TRY(ask_child(dialing_->socket, dialing_->turn, address));
  if (reply.descriptors.empty()) return fail(ErrorKind::disconnected, reply.payload);
  return std::move(reply.descriptors[0]);
}

}  // namespace sandboxd::cluster
