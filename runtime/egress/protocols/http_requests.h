#pragma once

#include <map>
#include <optional>

#include "base/error.h"

namespace sandboxd {

// Parses the HTTP/1 requests of one connection and forwards only those for one host. It rejects
// input that a server might split into requests differently (request smuggling).
class HttpRequests {
 public:
  // With `proxy_authorization`, even an empty one, the requests are rewritten for a proxy.
  HttpRequests(std::string host, std::optional<std::string> proxy_authorization)
      : host_(std::move(host)), proxy_authorization_(std::move(proxy_authorization)) {}

  // Returns the bytes that may be forwarded.
  Result<std::string> feed(std::string_view bytes);
  // After a failure, the other host that a request named, if that was the cause.
  [[nodiscard]] const std::string& other_host() const { return other_host_; }
  // True if the first request asks for a WebSocket and nothing after it has been forwarded. If the
  // server accepts, the rest of the stream is no longer HTTP.
  [[nodiscard]] bool awaits_upgrade() const { return state_ == State::awaiting_upgrade; }
  void settle_upgrade(bool agreed) { state_ = agreed ? State::upgraded : State::head; }

 private:
  enum class State : std::uint8_t {
    head,
    body,
    chunk_size,
    chunk,
    chunk_end,
    trailer,
    awaiting_upgrade,
    upgraded
  };

  // False if more bytes are needed.
  Result<bool> step(std::string_view& rest, std::string& passed);
  Result<> take_head(std::string_view head, std::string& passed);
  Result<> expect_body(std::map<std::string, std::string_view>& fields, std::string_view version);
  Result<> take_line(std::string_view line);
  Result<> check_host(std::string_view authority);

  std::string host_;
  std::optional<std::string> proxy_authorization_;
  std::string other_host_;
  std::string held_;
  State state_ = State::head;
  std::uint64_t remaining_ = 0;
  bool is_first_ = true;
};

}  // namespace sandboxd
