// What every program's main has in common.
#pragma once

#include "base/error.h"

namespace sandboxd {

// For our own failures and for bad usage, as `env` and `timeout` have it.
inline constexpr int kOwnFailure = 125;

using Arguments = std::vector<std::string>;

// Gives the exit status. An error is printed as "PROGRAM: message; remedy".
int run_program(std::string_view name, int count, char** arguments, Result<int> (*body)(Arguments));

void print(std::string_view text);
// A line on stderr, after the program's name, with control characters escaped.
void print_note(std::string_view text, std::string_view line_end = "\n");
// Pads each column but the last. Cells are escaped.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace sandboxd
