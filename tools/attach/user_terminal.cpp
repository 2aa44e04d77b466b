#include "tools/attach/user_terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"

namespace sandboxd {
namespace {

// Polling is needed, because a shell does not signal a running job that it brings to the
// foreground.
constexpr Millis kForegroundPoll{100};

}  // namespace

UserTerminal::UserTerminal() {
  dev_t device = 0;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
    if (isatty(stream) != 1) continue;
    const auto status = stat_of(stream);
    if (!status || (descriptor_ >= 0 && status->st_rdev != device)) continue;
    if (descriptor_ < 0) descriptor_ = stream;
    device = status->st_rdev;
    streams_ |= 1U << stream;
  }
}

bool UserTerminal::in_foreground() const {
  const pid_t foreground = tcgetpgrp(descriptor_);
  return foreground < 0 || foreground == getpgrp();
}

bool UserTerminal::is_read_by_key() const { return is_taken(ICANON); }

bool UserTerminal::is_full_screen() const { return is_taken(ICANON | ISIG); }

bool UserTerminal::is_taken(tcflag_t modes_off) const {
  const auto lacks = [](int terminal, tcflag_t wanted) {
    termios modes{};
    return tcgetattr(terminal, &modes) == 0 && (modes.c_lflag & wanted) == 0;
  };
  // In a pipeline, that may be a pager.
  return screen_.is_on_alternate_screen() || lacks(master_.get(), modes_off) ||
         (!interactive() && in_foreground() && lacks(descriptor_, ICANON));
}

Terminal UserTerminal::describe() const {
  winsize size{};
  ioctl(descriptor_, TIOCGWINSZ, &size);
  Terminal terminal{.rows = size.ws_row, .columns = size.ws_col};
  termios attributes{};
  // In the background, the terminal has the shell prompt's settings, so they are not copied.
  if (tcgetattr(descriptor_, &attributes) < 0 || !in_foreground()) return terminal;
  if (!interactive()) {
    // The real terminal already does line editing, echo and newline translation.
    attributes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
    attributes.c_lflag |= EXTPROC | ECHO | ICANON;
  }
  terminal.attributes.assign(reinterpret_cast<const char*>(&attributes), sizeof attributes);
  return terminal;
}

void UserTerminal::attach(Fd master) { master_ = std::move(master); }

Clock::time_point UserTerminal::follow_foreground() {
  reading_ = false;
  termios attributes{};
  if (!master_ || tcgetattr(descriptor_, &attributes) < 0) return kNever;
  if (!in_foreground()) return Clock::now() + kForegroundPoll;
  if (!interactive()) {
    mirror_modes(attributes);
    // If the terminal is not in canonical mode and we did not change it, a pager later in the
    // pipeline is reading the keyboard.
    reading_ = original_ || ((streams_ & 1U) != 0 && (attributes.c_lflag & ICANON) != 0);
    return Clock::now() + kForegroundPoll;
  }
  reading_ = true;
  if (!original_) {
    original_ = attributes;
    cfmakeraw(&attributes);
    tcsetattr(descriptor_, TCSANOW, &attributes);
    copy_size();
  }
  return kNever;
}

// Copies the inner pty's ECHO and ICANON to the real terminal. A password prompt turns off echo,
// and a pager turns off line editing.
void UserTerminal::mirror_modes(const termios& current) {
  constexpr tcflag_t kModes = ECHO | ICANON;
  termios inner{};
  if (tcgetattr(master_.get(), &inner) < 0 || (inner.c_lflag & kModes) == kModes) {
    restore();
    return;
  }
  if (!original_) original_ = current;
  if ((current.c_lflag & kModes) == (inner.c_lflag & kModes)) return;
  termios wanted = *original_;
  wanted.c_lflag = (wanted.c_lflag & ~kModes) | (inner.c_lflag & kModes);
  wanted.c_iflag = inner.c_iflag;
  tcsetattr(descriptor_, TCSANOW, &wanted);
}

pollfd UserTerminal::waits_for() const {
  if (!pending_.empty()) return writable(master_.get());
  return readable(reading_ ? keyboard() : -1);
}

void UserTerminal::pump() {
  if (pending_.empty()) {
    follow_foreground();
    if (!reading_ || !is_readable(keyboard())) return;
    std::array<char, 4 * kKiB> keys{};
    const ssize_t count = read(keyboard(), keys.data(), keys.size());
    termios inner{};
    tcgetattr(master_.get(), &inner);
    if (count > 0) pending_.assign(keys.data(), static_cast<std::size_t>(count));
    if (!interactive()) {
      // Turn EXTPROC off to send EOF: only the inner pty's own line editing can produce it.
      const tcflag_t modes =
          count == 0 ? inner.c_lflag & ~static_cast<tcflag_t>(EXTPROC) : inner.c_lflag | EXTPROC;
      if (std::exchange(inner.c_lflag, modes) != modes) tcsetattr(master_.get(), TCSANOW, &inner);
    }
    if (count == 0) pending_ = static_cast<char>(inner.c_cc[VEOF]);
    const auto was_typed = [&](int key) {
      return is_raw() && pending_.contains(static_cast<char>(original_->c_cc[key]));
    };
    suspend_key_ = suspend_key_ || was_typed(VSUSP);
    interrupt_key_ = interrupt_key_ || was_typed(VINTR);
  }
  const ssize_t written = write(master_.get(), pending_.data(), pending_.size());
  if (written > 0) pending_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN) pending_.clear();
}

void UserTerminal::copy_size() const {
  winsize size{};
  if (master_ && ioctl(descriptor_, TIOCGWINSZ, &size) == 0)
    ioctl(master_.get(), TIOCSWINSZ, &size);
}

void UserTerminal::restore() {
  if (original_ && in_foreground()) tcsetattr(descriptor_, TCSANOW, &*original_);
  original_.reset();
}

}  // namespace sandboxd
