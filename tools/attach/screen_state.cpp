#include "tools/attach/screen_state.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace sandboxd {

void ScreenState::feed(std::string_view output) {
  constexpr char kCancel = 0x18;
  for (const char byte : output) {
    // An escape also ends a string, as the first half of its terminator.
    if (byte == '\033') {
      state_ = State::escape;
      continuations_ = 0;
    } else if (byte == kCancel || (state_ == State::string && byte == '\a')) {
      state_ = State::ground;
    } else if (state_ == State::ground) {
      take_in_ground(static_cast<unsigned char>(byte));
    } else if (state_ == State::escape) {
      take_in_escape(byte);
    } else if (state_ == State::control_sequence) {
      take_in_control_sequence(byte);
    }
  }
}

void ScreenState::take_in_ground(unsigned char byte) {
  const int ones = std::countl_one(byte);
  continuations_ = std::max(ones == 1 ? continuations_ - 1 : ones - 1, 0);
}

void ScreenState::take_in_escape(char byte) {
  if (byte == '[') {
    state_ = State::control_sequence;
    parameters_.clear();
  } else if (std::string_view("]PX^_").contains(byte)) {
    state_ = State::string;
  } else if (byte >= '0') {
    state_ = State::ground;
    if (byte == 'c') is_alternate_ = false;
  }
}

void ScreenState::take_in_control_sequence(char byte) {
  constexpr std::size_t kMostParameters = 64;
  if (byte < '@') {
    if (parameters_.size() < kMostParameters) parameters_ += byte;
    return;
  }
  state_ = State::ground;
  if (!parameters_.starts_with('?') || (byte != 'h' && byte != 'l')) return;
  for (const std::string_view mode : split(std::string_view(parameters_).substr(1), ';')) {
    if (mode == "47" || mode == "1047" || mode == "1049") is_alternate_ = byte == 'h';
  }
}

}  // namespace sandboxd
