#include "cli/program.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"

namespace sandboxd {
namespace {

std::string_view& program_name() {
  static std::string_view name;
  return name;
}

// The first error in writing to stdout, if any.
Result<>& output_failure() {
  static Result<> outcome;
  return outcome;
}

}  // namespace

int run_program(std::string_view name, int count, char** arguments,
                Result<int> (*body)(Arguments)) {
  program_name() = name;
  occupy_standard_descriptors();
  Result<int> status = body({arguments + std::min(count, 1), arguments + count});
  if (status && !output_failure())
    status = fail(output_failure().error().while_doing("its output was lost"));
  if (status) return *status;
  best_effort(write_all(STDERR_FILENO, cat(name, ": ", status.error().describe(), '\n')));
  return kOwnFailure;
}

void print(std::string_view text) {
  if (output_failure()) output_failure() = write_all(STDOUT_FILENO, text);
}

void print_note(std::string_view text, std::string_view line_end) {
  best_effort(write_all(STDERR_FILENO, cat(program_name(), ": ", printable(text), line_end)));
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], printable(row[column]).size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      std::string cell = printable(row[column]);
      if (column + 1 < row.size()) cell.resize(widths[column] + 2, ' ');
      line += cell;
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace sandboxd
