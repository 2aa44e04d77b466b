#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "mcp/http/http_connection.h"

namespace sandboxd::mcp {

// Gives the body of a response that refuses a request, in the form that the front's clients read.
using ErrorBody = std::function<Json(unsigned status, const Error& error)>;

// One request, and the way to answer it.
class HttpExchange {
 public:
  HttpExchange(HttpConnection& connection, const ErrorBody& error_body,
               std::function<bool()> on_trust)
      : connection_(connection), error_body_(&error_body), on_trust_(std::move(on_trust)) {}

  HttpRequest request;
  // The fields of this request's line in the log. Handlers add to them.
  Json notes = Json::object();

  [[nodiscard]] HttpConnection& connection() const { return connection_; }
  // Marks the sender as known, so that its connection is not dropped to make room for another.
  // Returns false if too many connections are trusted already.
  [[nodiscard]] bool trust() const { return on_trust_(); }
  // Reads the body into `request`, once. If that fails, the request has been answered.
  [[nodiscard]] bool read_body(std::size_t limit);

  void respond(HttpResponse response);
  void respond_json(unsigned status, const Json& body, HttpHeaders headers = {});

  void refuse(unsigned status, const Error& error, HttpHeaders headers = {});
  void refuse_unreadable(const Error& error);
  // For a port that serves several kinds of client. `error_body` must outlive the exchange.
  void use_error_body(const ErrorBody& error_body) { error_body_ = &error_body; }
  // Notes the status, and adds the request's id.
  HttpResponse stamped(HttpResponse response);

 private:
  HttpConnection& connection_;
  const ErrorBody* error_body_;
  std::function<bool()> on_trust_;
  bool has_body_ = false;
};

struct HttpPort {
  // Non-blocking.
  Fd listener;
  std::function<void(HttpExchange&)> handle;
};

// Each connection has a thread, so no client can delay another. Their number is bounded, and at the
// bound a new one takes the place of the oldest that is idle or has not shown a key.
class HttpServer {
 public:
  struct Settings {
    std::vector<HttpPort> ports;
    ErrorBody error_body;
    const TlsIdentity* tls = nullptr;
    // If set, other nodes that have it can connect too.
    const SharedSecret* cluster_secret = nullptr;
    std::size_t most_connections = 1024;
    // Gets each exchange's notes, and how long it took.
    std::function<void(Json notes, Clock::duration)> on_answered;
    std::function<void()> every_minute;
  };

  explicit HttpServer(Settings settings) : settings_(std::move(settings)) {}

  // Once `stop` is readable, it takes no more requests, and returns.
  void run(int stop);
  // While this gives false requests are in progress, and the process may exit but not destroy this.
  [[nodiscard]] bool await_requests(Millis patience);

 private:
  struct Client {
    int socket = -1;
    bool trusted = false;
    bool dropped = false;
  };
  using Place = std::list<Client>::iterator;

  void admit(const HttpPort& port);
  bool make_room();
  void serve(const HttpPort& port, Fd socket, const std::string& peer, Place place);
  void serve_request(const HttpPort& port, HttpConnection& connection, const std::string& peer,
                     Place place);
  bool trust(Place place);
  // False if the server is stopping.
  bool end_request(Place place);

  Settings settings_;
  std::mutex mutex_;
  std::condition_variable left_;
  // The one that has waited longest is first.
  std::list<Client> clients_;
  std::size_t dropped_ = 0;
  std::size_t trusted_ = 0;
  bool stopping_ = false;
};

}  // namespace sandboxd::mcp
