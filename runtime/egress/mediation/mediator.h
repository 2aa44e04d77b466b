#pragma once

#include <functional>
#include <optional>

#include "compression/decompressor.h"
#include "egress/mediation/http_reader.h"
#include "egress/mediation/websocket_filter.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {

// The bytes between a relay and one end of its connection.
struct Mailbox {
  std::string received;
  std::string unsent;
  // Nothing more will be received.
  bool has_ended = false;
  // It has ended by an error, so what came last may be cut short.
  bool has_failed = false;
};

// Stands between a workload and a host, on one connection. It checks each request, puts credentials
// into its headers, and takes them out of the response. Each message is parsed once and written
// anew, so the other end gets just what was checked. It does no I/O.
class Mediator {
 public:
  enum class State : std::uint8_t {
    open,
    // Send the client what is left, and close.
    finished,
    // The same, but with a reset, so that a cut response cannot pass for a whole one.
    broken,
  };
  using Report = std::function<void(const GatewayEvent&)>;

  Mediator(Interception terms, bool is_encrypted, Report report);

  // Works on what has been received, until it needs more or has enough to send.
  State advance();
  // Answers the client with a 502, if it can still be answered.
  void give_up(const std::string& reason);

  // The client has ended its side, and all that it sent has gone to the server.
  [[nodiscard]] bool has_sent_all() const {
    return client.has_ended && client.received.empty() && server.unsent.empty();
  }

  Mailbox client;
  Mailbox server;

 private:
  struct Exchange {
    HttpReader request{HttpReader::Kind::request};
    // Set once the request's head has gone out.
    std::optional<HttpReader> response;
    bool has_responded = false;
    bool is_chunked = false;
    bool is_last = false;
    std::optional<Decompressor> decompressor;
  };

  void learn_login(const IndexLogin& login);
  bool step();
  Result<> take_request(std::string_view& input);
  Result<> send_request_head();
  Result<> substitute(HttpField& field);
  void add_login(HttpHead& request) const;
  Result<> take_response(std::string_view& input);
  Result<> send_response_head();
  Result<> start_websocket(const HttpHead& response);
  Result<> start_decoding(HttpHead& response);
  void send_body(std::string_view bytes);
  Result<> finish_response();
  void take_ends();
  void refuse(const Error& error);
  void respond(int status, std::string_view phrase, const std::string& text);

  Interception terms_;
  bool may_send_credentials_;
  Report report_;
  Redactor redactor_;
  State state_ = State::open;
  Exchange exchange_;
  std::optional<WebSocketFilter> websocket_;
  std::size_t basic_logins_ = 0;
};

}  // namespace sandboxd
