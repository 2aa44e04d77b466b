// Parts of a command that pass unchanged from a client, through the daemon, to init.
#pragma once

#include "base/environment.h"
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
  // Run our own sandbox-files helper, regardless of the first argument.
  bool is_file_helper = false;
  // The program is a sealed memfd, which is sent as the request's last descriptor.
  bool sends_program = false;
  // These go over the policy's variables.
  Environment variables;
  bool announces_pid = false;
  RECORD(Command, arguments, is_file_helper, sends_program, folder, umask, open_files, stack_bytes,
         niceness, terminal_streams, variables, announces_pid)

  [[nodiscard]] bool uses_terminal_for(int stream) const {
    return (terminal_streams >> stream & 1U) != 0;
  }
};

// The open-file limit for a command that has no calling shell to inherit a limit from.
inline constexpr std::uint64_t kAmpleOpenFiles = 65536;

// Linux's limit on the length of one argument.
inline constexpr std::size_t kLongestArgument = (128 * kKiB) - 1;

[[nodiscard]] inline Command shell_command(std::string script, std::string folder = {}) {
  return {.arguments = {"/bin/sh", "-c", std::move(script)},
          .folder = std::move(folder),
          .open_files = kAmpleOpenFiles};
}

inline constexpr int kStandardStreams = 3;

struct ForwardSignal {
  int number = 0;
  // Signal the command's whole process group, as a terminal would.
  bool to_group = false;
  RECORD(ForwardSignal, number, to_group)
};

// Job control has stopped the command's first process.
struct Suspended {
  RECORD(Suspended)
};

}  // namespace sandboxd
