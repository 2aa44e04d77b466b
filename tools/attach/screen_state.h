#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxd {

// Follows what a workload writes to the terminal, to know when we can write there too.
class ScreenState {
 public:
  void feed(std::string_view output);
  // No escape sequence or character is half written.
  [[nodiscard]] bool is_between_sequences() const {
    return state_ == State::ground && continuations_ == 0;
  }
  [[nodiscard]] bool is_on_alternate_screen() const { return is_alternate_; }

 private:
  enum class State : std::uint8_t { ground, escape, control_sequence, string };

  void take_in_ground(unsigned char byte);
  void take_in_escape(char byte);
  void take_in_control_sequence(char byte);

  State state_ = State::ground;
  int continuations_ = 0;
  std::string parameters_;
  bool is_alternate_ = false;
};

}  // namespace sandboxd
