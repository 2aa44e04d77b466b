// sandbox-e2b-files: the file calls of E2B's API. It runs as a workload, so it sees and may do
// exactly what a command does.
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "mcp/e2b/files/operations.h"
#include "mcp/e2b/files/protocol.h"

namespace sandboxd::e2b::files {
namespace {

Result<> run_operation(const std::string& operation, std::string_view arguments) {
  const Json message = TRY(parse_json(arguments));
  if (operation == kRead) return read_content(message);
  if (operation == kWatch) return watch_folder(message);
  return write_all(STDOUT_FILENO,
                   dump_json(TRY(operation == kWrite ? write_content(message)
                                                     : serve_call(operation, message))));
}

}  // namespace
}  // namespace sandboxd::e2b::files

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws
int main(int count, char** arguments) {
  using namespace sandboxd;
  // A write past the limit on a file's size then fails, so that the draft is removed.
  best_effort(std::signal(SIGXFSZ, SIG_IGN));
  const auto outcome = count == 3 ? e2b::files::run_operation(arguments[1], arguments[2])
                                  : invalid("it takes two arguments");
  if (outcome) return 0;
  const Error& error = outcome.error();
  best_effort(write_all(STDERR_FILENO, dump_json({{"message", error.message},
                                                  {"remedy", error.remedy},
                                                  {"errno", error.error_number}})));
  return 1;
}
