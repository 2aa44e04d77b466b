#pragma once

#include <termios.h>

#include "base/fd.h"
#include "ipc/command.h"
#include "tools/attach/screen_state.h"

namespace sandboxd {

// The user's real terminal. The workload never gets it: it gets a pty inside the sandbox, and this
// class relays the keys. If both stdin and stdout are the terminal, it is put in raw mode, and the
// inner pty handles line editing, Ctrl-C and Ctrl-Z. In a pipeline, other programs share the
// terminal, so its modes change only as far as the command asks.
class UserTerminal {
 public:
  UserTerminal();
  UserTerminal(const UserTerminal&) = delete;
  UserTerminal& operator=(const UserTerminal&) = delete;
  ~UserTerminal() { restore(); }

  // Bit N is set if descriptor N is this terminal.
  [[nodiscard]] std::uint32_t streams() const { return streams_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_raw() const { return interactive() && original_.has_value(); }
  [[nodiscard]] Terminal describe() const;
  [[nodiscard]] int keyboard() const { return (streams_ & 1U) != 0 ? 0 : descriptor_; }
  [[nodiscard]] bool in_foreground() const;
  [[nodiscard]] ScreenState& screen() { return screen_; }
  // Some program reads each key, so a line of ours would spoil what it shows.
  [[nodiscard]] bool is_read_by_key() const;
  // The same, but not for a line editor such as a shell's, which leaves Ctrl-C to the terminal.
  [[nodiscard]] bool is_full_screen() const;

  void attach(Fd master);
  // Starts or stops reading the keyboard, depending on whether we are the foreground job. Returns
  // when to call it again.
  Clock::time_point follow_foreground();
  [[nodiscard]] pollfd waits_for() const;
  void pump();
  void copy_size() const;
  void restore();
  // Whether the suspend key was pressed since this was last asked.
  bool take_suspend_key() { return std::exchange(suspend_key_, false); }

  [[nodiscard]] bool saw_interrupt_key() const { return interrupt_key_; }

 private:
  [[nodiscard]] bool is_taken(tcflag_t modes_off) const;
  void mirror_modes(const termios& current);
  [[nodiscard]] bool interactive() const { return (streams_ & 0b11U) == 0b11U; }

  std::uint32_t streams_ = 0;
  int descriptor_ = -1;
  Fd master_;
  ScreenState screen_;
  std::optional<termios> original_;
  bool reading_ = false;
  bool suspend_key_ = false;
  bool interrupt_key_ = false;
  std::string pending_;
};

}  // namespace sandboxd
