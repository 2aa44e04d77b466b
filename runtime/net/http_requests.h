#pragma once

#include <map>
#include <optional>

#include "base/error.h"

namespace sandboxd {

// Follows the HTTP/1 requests of one connection, and passes on only those for one host. Whatever a
// server might divide into requests differently is refused.
class HttpRequests {
 public:
  // With `proxy_authorization`, even an empty one, the requests are reworded for a proxy.
  HttpRequests(std::string host, std::optional<std::string> proxy_authorization)
      : host_(std::move(host)), proxy_authorization_(std::move(proxy_authorization)) {}

  // Gives the bytes that may go on.
  Result<std::string> feed(std::string_view bytes);
  // After a failure, the other host that a request named, if that was the cause.
  [[nodiscard]] const std::string& other_host() const { return other_host_; }
  // The first request asks for a WebSocket, and nothing after it has been passed on. If the
  // server agrees, the rest is no longer HTTP.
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
