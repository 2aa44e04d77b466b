// Typed messages over a socket. `Message` is one of the variants of messages.h or init_messages.h.
#pragma once

#include <variant>

#include "ipc/frame.h"

namespace sandboxd {

// Defined in codec.h, and instantiated once for each variant.
template <class Message>
std::string encode(const Message& message);
template <class Message>
Result<Message> decode(std::string_view payload);

template <class Message>
struct Received {
  Message message;
  std::vector<Fd> descriptors;

  template <class Body>
  [[nodiscard]] Body* as() {
    return std::get_if<Body>(&message);
  }
};

template <class Message>
Result<> send(const Fd& socket, const std::type_identity_t<Message>& message,
              std::span<const int> descriptors = {}) {
  return send_frame(socket, encode(message), descriptors);
}

template <class Message>
Result<Received<Message>> receive(const Fd& socket, Clock::time_point deadline = kNever) {
  Frame frame = TRY(receive_frame(socket, deadline));
  return Received<Message>{TRY(decode<Message>(frame.payload)), std::move(frame.descriptors)};
}

// Returns the reply as a `Body`, or the error that was sent instead.
template <class Body, class Message>
Result<Body> expect(Message message) {
  if (auto* body = std::get_if<Body>(&message)) return std::move(*body);
  if constexpr (std::is_constructible_v<Message, Error>) {
    if (auto* error = std::get_if<Error>(&message)) return fail(std::move(*error));
  }
  return invalid(cat("expected a message of type ", Body::kTypeName));
}

}  // namespace sandboxd
