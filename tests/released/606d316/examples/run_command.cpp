// Runs its arguments in a sandbox, over the current folder.
//   g++ run_command.cpp $(pkg-config --cflags --libs sandboxd-client) -o run_command
#include <iostream>

#include "wire/captured_run.h"

int main(int count, char** arguments) {
  const auto run =
      sandboxd::run_in_sandbox({arguments + 1, arguments + count},
                               {.timeout = std::chrono::seconds(30), .input = "hello\n"});
  if (!run) {
    std::cerr << run.error().describe() << '\n';
    return 125;
  }
  std::cout << run->output.standard_output;
  std::cerr << run->output.standard_error;
  if (!run->report.reason.empty()) std::cerr << run->report.reason << '\n';
  return run->report.exit_status();
}
