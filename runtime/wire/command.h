// Parts of a command that pass unchanged from a client, through the daemon, to init.
#pragma once

#include "base/error.h"
#include "base/units.h"

namespace sandboxd {

struct Terminal {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
  // A struct termios, or empty for the kernel's defaults.
  std::string attributes;
  RECORD(Terminal, rows, columns, attributes)
};

struct Command {
  std::vector<std::string> arguments;
  // Absolute, or relative to the project.
  std::string folder;
  std::uint32_t umask = 022;
  std::uint64_t open_files = 1024;
  std::uint64_t stack_bytes = 8 * kMiB;
  int niceness = 0;
  // Bit N is set if descriptor N is the terminal. The others are pipes, sent in order.
  std::uint32_t terminal_streams = 0;
  // The program is our own sandbox-files, whatever the first argument says.
  bool is_file_helper = false;
  // The program is a sealed memory file, which is sent last with the request.
  bool is_attached = false;
  RECORD(Command, arguments, is_file_helper, is_attached, folder, umask, open_files, stack_bytes,
         niceness, terminal_streams)

  [[nodiscard]] bool uses_terminal_for(int stream) const {
    return (terminal_streams >> stream & 1U) != 0;
  }
};

// For a command with no caller's shell to take the limit from.
inline constexpr std::uint64_t kAmpleOpenFiles = 65536;

// The kernel's limit.
inline constexpr std::size_t kLongestArgument = (128 * kKiB) - 1;

[[nodiscard]] inline Command shell_command(std::string script, std::string folder = {}) {
  return {.arguments = {"/bin/sh", "-c", std::move(script)},
          .folder = std::move(folder),
          .open_files = kAmpleOpenFiles};
}

inline constexpr int kStandardStreams = 3;

struct ForwardSignal {
  int number = 0;
  // To the command's process group, as a terminal would send it.
  bool to_group = false;
  RECORD(ForwardSignal, number, to_group)
};

// Job control has stopped the command's first process.
struct Suspended {
  RECORD(Suspended)
};

}  // namespace sandboxd
