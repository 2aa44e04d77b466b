#include "egress/mediation/websocket_filter.h"

#include <algorithm>
#include <utility>

#include "base/byte_reader.h"

namespace sandboxd {
namespace {

constexpr std::uint8_t kFinal = 0x80;
constexpr std::uint8_t kExtensionBits = 0x70;
constexpr std::uint8_t kOpcodeBits = 0x0f;
constexpr std::uint8_t kControlBit = 0x08;
constexpr std::uint8_t kMasked = 0x80;
constexpr std::uint8_t kLongestShortPayload = 125;
constexpr std::uint8_t kTwoByteLength = 126;
constexpr std::uint8_t kEightByteLength = 127;

void append_frame(std::string& output, unsigned first_byte, std::string_view payload) {
  output += static_cast<char>(first_byte);
  unsigned length_bytes = 1;
  if (payload.size() > kLongestShortPayload) {
    length_bytes = payload.size() > UINT16_MAX ? 8 : 2;
    output += static_cast<char>(length_bytes == 2 ? kTwoByteLength : kEightByteLength);
  }
  output.append(big_endian(payload.size(), length_bytes)).append(payload);
}

}  // namespace

Result<std::string> WebSocketFilter::feed(std::string_view& input) {
  std::string output;
  while (!input.empty()) {
    if (!remaining_ && !TRY(start_frame(input, output))) break;
    if (remaining_) pass_payload(input, output);
  }
  return output;
}

Result<bool> WebSocketFilter::start_frame(std::string_view& input, std::string& output) {
  ByteReader reader(input);
  const std::uint32_t first = reader.number(1);
  const std::uint32_t second = reader.number(1);
  std::uint64_t length = second;
  if (second == kTwoByteLength) length = reader.number(2);
  if (second == kEightByteLength) {
    length = std::uint64_t{reader.number(4)} << 32U;
    length += reader.number(4);
  }
  if (!reader.ok()) return false;
  const auto opcode = static_cast<std::uint8_t>(first & kOpcodeBits);
  const bool is_control_frame = (opcode & kControlBit) != 0;
  if ((first & kExtensionBits) != 0 || (second & kMasked) != 0 ||
      (is_control_frame ? length > kLongestShortPayload : is_in_message_ != (opcode == 0)))
    return invalid("it sent a WebSocket frame that cannot be read");
  if (is_control_frame) {
    const std::string_view payload = reader.take(length);
    if (!reader.ok()) return false;
    append_frame(output, first, redactor_.redact(std::string(payload)));
  } else {
    if (!is_in_message_) opcode_ = opcode;
    remaining_ = length;
    is_final_ = (first & kFinal) != 0;
    is_in_message_ = !is_final_;
  }
  input = reader.rest();
  return true;
}

void WebSocketFilter::pass_payload(std::string_view& input, std::string& output) {
  const std::string_view piece = input.substr(0, remaining_.value_or(0));
  input.remove_prefix(piece.size());
  remaining_ = remaining_.value_or(0) - piece.size();
  std::string passed = redactor_.feed(piece);
  const bool ends_message = remaining_ == 0 && is_final_;
  if (remaining_ == 0) remaining_.reset();
  if (ends_message) passed += redactor_.finish();
  if (ends_message || !passed.empty())
    append_frame(output, std::exchange(opcode_, 0) | (ends_message ? kFinal : 0U), passed);
}

}  // namespace sandboxd
