#include "mcp/http/http_server.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "base/names.h"

namespace sandboxd::mcp {
namespace {

constexpr std::chrono::seconds kTimeForHead{10};
constexpr std::chrono::seconds kTimeForBody{30};
constexpr std::chrono::seconds kTimeBetweenRequests{75};
constexpr std::size_t kLongestLogged = 200;

std::string peer_text(const sockaddr_storage& peer, socklen_t size) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&peer), size, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return text.data();
}

}  // namespace

bool HttpExchange::read_body(std::size_t limit) {
  if (has_body_) return true;
  auto body = connection_.read_body(limit, Clock::now() + kTimeForBody);
  if (!body) refuse_unreadable(body.error());
  if (body) request.body = std::move(*body);
  return has_body_ = body.has_value();
}

HttpResponse HttpExchange::stamped(HttpResponse response) {
  notes["status"] = response.status;
  response.headers.add("X-Request-Id", text_member(notes, "request_id"));
  return response;
}

void HttpExchange::respond(HttpResponse response) {
  response.headers.add("Cache-Control", "no-store");
  best_effort(connection_.respond(stamped(std::move(response))));
}

void HttpExchange::respond_json(unsigned status, const Json& body, HttpHeaders headers) {
  headers.add("Content-Type", "application/json");
  respond({status, std::move(headers), dump_json(body)});
}

void HttpExchange::refuse(unsigned status, const Error& error, HttpHeaders headers) {
  notes.emplace("error", error.message);
  respond_json(status, (*error_body_)(status, error), std::move(headers));
}

void HttpExchange::refuse_unreadable(const Error& error) {
  connection_.close_after_response();
  if (error.kind == ErrorKind::timeout) {
    refuse(408, error);
  } else {
    refuse(error.kind == ErrorKind::resource_limit ? 413 : 400, error);
  }
}

void HttpServer::run(int stop) {
  std::vector<pollfd> events;
  events.reserve(settings_.ports.size() + 1);
  for (const HttpPort& port : settings_.ports) events.push_back(readable(port.listener.get()));
  events.push_back(readable(stop));
  for (Clock::time_point tick; events.back().revents == 0; wait_for_any(events, tick)) {
    if (Clock::now() >= tick) {
      tick = Clock::now() + std::chrono::minutes(1);
      settings_.every_minute();
    }
    for (std::size_t index = 0; index < settings_.ports.size(); ++index) {
      if (events[index].revents != 0) admit(settings_.ports[index]);
    }
  }
  for (HttpPort& port : settings_.ports) port.listener.reset();
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (const Client& client : clients_) {
    if (!client.trusted) shutdown(client.socket, SHUT_RDWR);
  }
}

bool HttpServer::await_requests(Millis patience) {
  std::unique_lock lock(mutex_);
  return left_.wait_for(lock, patience, [this] { return clients_.empty(); });
}

bool HttpServer::make_room() {
  if (clients_.size() - dropped_ < settings_.most_connections) return true;
  const auto oldest = std::ranges::find_if(
      clients_, [](const Client& client) { return !client.trusted && !client.dropped; });
  if (oldest == clients_.end()) return false;
  shutdown(oldest->socket, SHUT_RDWR);
  oldest->dropped = true;
  ++dropped_;
  return true;
}

void HttpServer::admit(const HttpPort& port) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  std::unique_lock lock(mutex_);
  Fd socket(make_room() ? accept4(port.listener.get(), reinterpret_cast<sockaddr*>(&peer), &size,
                                  SOCK_CLOEXEC | SOCK_NONBLOCK)
                        : -1);
  if (!socket) {
    // The client waits in the backlog until there is a place, or a descriptor.
    left_.wait_for(lock, Millis(10));
    return;
  }
  const auto place = clients_.insert(clients_.end(), {socket.get()});
  try {
    std::thread([this, &port, socket = std::move(socket), text = peer_text(peer, size),
                 place]() mutable {
      serve(port, std::move(socket), text, place);
    }).detach();
  } catch (const std::system_error&) {
    clients_.erase(place);
  }
}

// Some places are kept, so that a health check, or a refusal, can always be answered.
bool HttpServer::trust(Place place) {
  const std::scoped_lock lock(mutex_);
  if (trusted_ >= settings_.most_connections / 8 * 7) return false;
  trusted_ += std::exchange(place->trusted, true) ? 0U : 1U;
  return true;
}

bool HttpServer::end_request(Place place) {
  const std::scoped_lock lock(mutex_);
  trusted_ -= std::exchange(place->trusted, false) ? 1U : 0U;
  clients_.splice(clients_.end(), clients_, place);
  return !stopping_;
}

void HttpServer::serve(const HttpPort& port, Fd socket, const std::string& peer, Place place) {
  HttpConnection connection{ByteStream(std::move(socket), settings_.tls)};
  const SharedSecret* secret = settings_.cluster_secret;
  const bool is_open =
      secret == nullptr || connection.stream().detect_peer(*secret, Clock::now() + kTimeForHead);
  for (auto patience = kTimeForHead; is_open && connection.await_message(Clock::now() + patience);
       patience = kTimeBetweenRequests) {
    serve_request(port, connection, peer, place);
    if (!end_request(place) || !connection.is_reusable()) break;
  }
  connection.stream().finish();
  // Before the socket closes, or another could get its number while it is still listed.
  const std::scoped_lock lock(mutex_);
  dropped_ -= place->dropped ? 1 : 0;
  clients_.erase(place);
  left_.notify_all();
}

void HttpServer::serve_request(const HttpPort& port, HttpConnection& connection,
                               const std::string& peer, Place place) {
  const Clock::time_point start = Clock::now();
  HttpExchange exchange(connection, settings_.error_body, [&] { return trust(place); });
  exchange.notes = {{"request_id", random_hex(8)}, {"peer", peer}};
  auto head = connection.read_request_head(start + kTimeForHead);
  if (!head && head.error().kind == ErrorKind::disconnected) return;
  if (head) {
    exchange.request = std::move(*head);
    // With no query, which may hold a token.
    exchange.notes.update({{"method", exchange.request.method.substr(0, kLongestLogged)},
                           {"path", exchange.request.path().substr(0, kLongestLogged)}});
    try {
      port.handle(exchange);
    } catch (const std::exception& error) {
      connection.close_after_response();
      exchange.notes["error"] = error.what();
      if (!exchange.notes.contains("status"))
        exchange.refuse(500, {.message = "the server has failed"});
    }
  } else {
    exchange.refuse_unreadable(head.error());
  }
  settings_.on_answered(std::move(exchange.notes), Clock::now() - start);
}

}  // namespace sandboxd::mcp
