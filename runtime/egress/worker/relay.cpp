#include "egress/worker/relay.h"

#include <fcntl.h>
#include <netinet/in.h>

#include "base/chunk.h"
#include "egress/protocols/http_requests.h"
#include "egress/protocols/tls_hello.h"
#include "ipc/sockets.h"
#include "policy/network.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTlsHelloTimeout{10};
// Pipe buffers count against a per-user limit, so a stream gets a large pipe only after it has
// carried this many bytes.
constexpr std::size_t kLargePipe = kMiB;

Failure broken() { return fail(ErrorKind::disconnected, "the connection broke"); }

// Returns "" at the end of the stream, and nullopt if no bytes are ready.
Result<std::optional<std::string_view>> receive_some(const Fd& socket, int flags = 0) {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = recv(socket.get(), chunk.data(), chunk.size(), flags);
  if (count >= 0) return std::string_view(chunk.data(), static_cast<std::size_t>(count));
  if (errno == EAGAIN) return std::nullopt;
  return broken();
}

// One direction of a connection. It reads more only after writing all that it has read, which
// provides back-pressure.
class Flow {
 public:
  Flow(const Fd& from, const Fd& to, HttpRequests* requests = nullptr)
      : from_(from), to_(to), requests_(requests) {}

  void send_first(std::string bytes) { unsent_ = std::move(bytes); }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] pollfd awaited() const {
    if (in_pipe_ > 0 || !unsent_.empty()) return writable(to_.get());
    return readable(ended_ || (requests_ != nullptr && requests_->awaits_upgrade()) ? -1
                                                                                    : from_.get());
  }

  Result<> advance() {
    if (in_pipe_ == 0 && unsent_.empty()) TRY(requests_ != nullptr ? read_requests() : fill_pipe());
    if (ended_ && !is_draining_) shutdown(to_.get(), SHUT_WR);
    if (in_pipe_ == 0 && unsent_.empty()) return {};
    const ssize_t count =
        in_pipe_ > 0
            ? splice(pipe_.reader.get(), nullptr, to_.get(), nullptr, in_pipe_, SPLICE_F_NONBLOCK)
            : ::send(to_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count < 0) return errno == EAGAIN ? Result<>() : broken();
    if (in_pipe_ > 0) {
      in_pipe_ -= static_cast<std::size_t>(count);
    } else {
      unsent_.erase(0, static_cast<std::size_t>(count));
    }
    return {};
  }

  void drain_pending() {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
    is_draining_ = true;
    for (std::array event{awaited()}; Clock::now() < deadline; event = {awaited()}) {
      if (!wait_for_any(event, event[0].events == POLLOUT ? deadline : Clock::time_point()) ||
          !advance())
        break;
    }
  }

  Result<> settle_upgrade(bool agreed) {
    requests_->settle_upgrade(agreed);
    unsent_ += TRY(requests_->feed(""));
    return {};
  }

 private:
  Result<> read_requests() {
    const auto bytes = TRY(receive_some(from_));
    ended_ = bytes == "";
    if (bytes) unsent_ = TRY(requests_->feed(*bytes));
    return {};
  }

  Result<> fill_pipe() {
    if (!pipe_.reader) pipe_ = TRY(make_pipe());
    const ssize_t count =
        splice(from_.get(), nullptr, pipe_.writer.get(), nullptr, kLargePipe, SPLICE_F_NONBLOCK);
    if (count < 0) return errno == EAGAIN ? Result<>() : broken();
    in_pipe_ = static_cast<std::size_t>(count);
    ended_ = count == 0;
    if (total_ < kLargePipe && total_ + in_pipe_ >= kLargePipe)
      fcntl(pipe_.writer.get(), F_SETPIPE_SZ, kLargePipe);
    total_ += in_pipe_;
    return {};
  }

  const Fd& from_;
  const Fd& to_;
  HttpRequests* requests_;
  Pipe pipe_;
  std::size_t in_pipe_ = 0;
  std::size_t total_ = 0;
  std::string unsent_;
  bool ended_ = false;
  bool is_draining_ = false;
};

// Checks that the TLS hello names `host`. Returns the bytes read, for the caller to forward.
Result<std::string> check_hello(const Fd& client, const std::string& host,
                                std::string& other_host) {
  const Clock::time_point deadline = Clock::now() + kTlsHelloTimeout;
  std::string stream;
  std::optional<std::string> name;
  while (!(name = TRY(read_server_name(stream)))) {
    const bool is_in_time = wait_readable(client.get(), deadline) && Clock::now() < deadline;
    // Browsers open connections that they never use.
    if (!is_in_time)
      return stream.empty()
                 ? broken()
                 : invalid(cat("its TLS hello took over ", format_duration(kTlsHelloTimeout)));
    const auto bytes = TRY(receive_some(client));
    if (bytes == "") return broken();
    stream += bytes.value_or("");
  }
  if (name->empty() && Address::parse(host)) return stream;
  const auto named = normalize_host(*name);
  if (!named) return invalid("its TLS hello names no server");
  if (*named == host) return stream;
  other_host = *named;
  return invalid("its TLS hello names another host");
}

Result<> pump(Flow& outward, Flow& inward, const Fd& server, const HttpRequests& requests) {
  constexpr std::string_view kSwitchingProtocols = "HTTP/1.1 101 ";
  bool server_has_responded = false;
  while (!outward.ended() || !inward.ended()) {
    std::array events{outward.awaited(), inward.awaited()};
    wait_for_any(events);
    if (events[0].revents != 0) TRY(outward.advance());
    const bool is_first_response =
        events[1].revents != 0 && !std::exchange(server_has_responded, true);
    if (requests.awaits_upgrade() && server_has_responded)
      TRY(outward.settle_upgrade(
          is_first_response &&
          TRY(receive_some(server, MSG_PEEK)).value_or("").starts_with(kSwitchingProtocols)));
    if (events[1].revents != 0) TRY(inward.advance());
  }
  return {};
}

}  // namespace

Relayed relay(const Relay& request, const Fd& client, const Fd& server) {
  for (const Fd* socket : {&client, &server}) tune_for_relaying(*socket);
  HttpRequests requests(request.host, request.proxy_authorization);
  std::string other_host;
  const auto carry = [&]() -> Result<> {
    Flow outward(client, server, request.inspection == Inspection::http ? &requests : nullptr);
    Flow inward(server, client);
    if (request.inspection == Inspection::tls)
      outward.send_first(TRY(check_hello(client, request.host, other_host)));
    auto pumped = pump(outward, inward, server, requests);
    // A peer that stopped reading may have sent an error first, so forward what has arrived.
    for (Flow* flow : {&inward, &outward}) {
      if (!pumped && pumped.error().kind == ErrorKind::disconnected) flow->drain_pending();
    }
    return pumped;
  };
  const Result<> outcome = carry();
  if (outcome) return {};
  reset_on_close(client);
  reset_on_close(server);
  if (outcome.error().kind != ErrorKind::invalid_argument) return {};
  return {outcome.error().message, request.host, other_host + requests.other_host(),
          request.inspection == Inspection::http ? kHttpPort : kHttpsPort};
}

}  // namespace sandboxd
