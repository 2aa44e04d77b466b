#include "gateway/relay.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/chunk.h"
#include "net/http_requests.h"
#include "net/tls_hello.h"
#include "policy/network.h"
#include "wire/sockets.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTimeForHello{10};
// Pipes come out of an allowance for the whole user, so only a stream this long gets a large one.
constexpr std::size_t kLargePipe = kMiB;

Failure broken() { return fail(ErrorKind::disconnected, "the connection broke"); }

// Empty at the end of the stream, and nothing if no bytes are ready.
Result<std::optional<std::string_view>> receive_some(const Fd& socket, int flags = 0) {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = recv(socket.get(), chunk.data(), chunk.size(), flags);
  if (count >= 0) return std::string_view(chunk.data(), static_cast<std::size_t>(count));
  if (errno == EAGAIN) return std::nullopt;
  return broken();
}

// One direction. It reads only when all that it has read is written, which is the back-pressure.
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
    if (ended_ && !is_cut_short_) shutdown(to_.get(), SHUT_WR);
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

  void pass_on_what_has_come() {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
    is_cut_short_ = true;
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
  bool is_cut_short_ = false;
};

// Gives all that it has read.
Result<std::string> check_hello(const Fd& client, const std::string& host,
                                std::string& other_host) {
  const Clock::time_point deadline = Clock::now() + kTimeForHello;
  std::string stream;
  std::optional<std::string> name;
  while (!(name = TRY(read_server_name(stream)))) {
    const bool is_in_time = wait_readable(client.get(), deadline) && Clock::now() < deadline;
    // Browsers open connections that they never use.
    if (!is_in_time)
      return stream.empty()
                 ? broken()
                 : invalid(cat("its TLS hello took over ", format_duration(kTimeForHello)));
    const auto bytes = TRY(receive_some(client));
    if (bytes == "") return broken();
    stream += bytes.value_or("");
  }
  if (name->empty() && Address::parse(host)) return stream;
  const auto named = normal_host(*name);
  if (!named) return invalid("its TLS hello names no server");
  if (*named == host) return stream;
  other_host = *named;
  return invalid("its TLS hello names another host");
}

Result<> pump(Flow& outward, Flow& inward, const Fd& server, const HttpRequests& requests) {
  constexpr std::string_view kAgreement = "HTTP/1.1 101 ";
  bool server_has_spoken = false;
  while (!outward.ended() || !inward.ended()) {
    std::array events{outward.awaited(), inward.awaited()};
    wait_for_any(events);
    if (events[0].revents != 0) TRY(outward.advance());
    const bool is_first_response =
        events[1].revents != 0 && !std::exchange(server_has_spoken, true);
    if (requests.awaits_upgrade() && server_has_spoken)
      TRY(outward.settle_upgrade(
          is_first_response &&
          TRY(receive_some(server, MSG_PEEK)).value_or("").starts_with(kAgreement)));
    if (events[1].revents != 0) TRY(inward.advance());
  }
  return {};
}

}  // namespace

Relayed relay(const Relay& order, const Fd& client, const Fd& server) {
  const int yes = 1;
  for (const Fd* socket : {&client, &server}) {
    // The two ends have already chosen how to pack their bytes.
    setsockopt(socket->get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    // After a half-close, nothing else would show that a peer has gone.
    setsockopt(socket->get(), SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
    const int seconds = 60;
    setsockopt(socket->get(), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
  }
  HttpRequests requests(order.host, order.proxy_authorization);
  std::string other_host;
  const auto carry = [&]() -> Result<> {
    Flow outward(client, server, order.inspection == Inspection::http ? &requests : nullptr);
    Flow inward(server, client);
    if (order.inspection == Inspection::tls)
      outward.send_first(TRY(check_hello(client, order.host, other_host)));
    auto pumped = pump(outward, inward, server, requests);
    // A side that has stopped reading may have said why.
    for (Flow* flow : {&inward, &outward}) {
      if (!pumped && pumped.error().kind == ErrorKind::disconnected) flow->pass_on_what_has_come();
    }
    return pumped;
  };
  const Result<> outcome = carry();
  if (outcome) return {};
  reset_on_close(client);
  reset_on_close(server);
  if (outcome.error().kind != ErrorKind::invalid_argument) return {};
  return {outcome.error().message, order.host, other_host + requests.other_host(),
          order.inspection == Inspection::http ? kHttpPort : kHttpsPort};
}

}  // namespace sandboxd
