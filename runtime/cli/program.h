// What every program's main has in common.
#pragma once

#include "base/error.h"

namespace sandboxd {

// The exit status for our own failures and for bad usage, as in `env` and `timeout`.
inline constexpr int kOwnFailure = 125;

using Arguments = std::vector<std::string>;

// Runs `body`, and returns the exit status. An error is printed as "PROGRAM: message; remedy".
int run_program(std::string_view name, int count, char** arguments, Result<int> (*body)(Arguments));

void print(std::string_view text);
// Prints a line on stderr, after the program's name, with control characters escaped.
void print_note(std::string_view text, std::string_view line_end = "\n");
// Pads each column but the last. Cells are escaped.
[[nodiscard]] std::string format_table(const std::vector<std::vector<std::string>>& rows);
inline void print_table(const std::vector<std::vector<std::string>>& rows) {
  print(format_table(rows));
}

}  // namespace sandboxd
