#pragma once

#include <cstdint>
#include <optional>

#include "base/error.h"
#include "egress/mediation/redactor.h"

namespace sandboxd {

// Redacts the messages that a WebSocket server sends (RFC 6455, with no extension). A secret may
// span frames, so each message is cut into frames anew.
class WebSocketFilter {
 public:
  explicit WebSocketFilter(Redactor redactor) : redactor_(std::move(redactor)) {}

  // Removes from `input` what it has read, and gives the frames for the client.
  Result<std::string> feed(std::string_view& input);

 private:
  // False if more bytes are needed.
  Result<bool> start_frame(std::string_view& input, std::string& output);
  void pass_payload(std::string_view& input, std::string& output);

  Redactor redactor_;
  // Of the data frame that is being read.
  std::optional<std::uint64_t> remaining_;
  bool is_final_ = false;
  bool is_in_message_ = false;
  // Of the next frame that is written.
  std::uint8_t opcode_ = 0;
};

}  // namespace sandboxd
