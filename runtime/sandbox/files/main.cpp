// sandbox-files: the file tools and `sandbox-ctl cp`. It runs as a workload, so it sees and may do
// exactly what a command does.

#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "ipc/frame.h"
#include "ipc/record_codec.h"
#include "ipc/tree_stream.h"
#include "sandbox/files/operations.h"

namespace sandboxd {
namespace {

Result<FileReply> serve_request() {
  const auto request = TRY(decode_record<FileRequest>(TRY(read_all(STDIN_FILENO, kLargestFrame))));
  switch (request.operation) {
    case FileOperation::read: return read_part(request);
    case FileOperation::write: return write_whole(request);
    case FileOperation::edit: return edit_all(request);
    case FileOperation::search: break;
  }
  return search(request);
}

Result<> run(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[1] == "send") return send_tree(words[2], STDOUT_FILENO);
  if (words.size() == 4 && words[1] == "receive")
    return receive_tree(STDIN_FILENO, words[2], words[3]);
  const auto reply = serve_request();
  return write_all(STDOUT_FILENO,
                   encode_record(reply ? *reply : FileReply{.error = reply.error()}));
}

}  // namespace

}  // namespace sandboxd

int main(int count, char** arguments) {
  // Make a write past the file size limit fail instead of killing us, so that the temporary file is
  // removed.
  sandboxd::best_effort(std::signal(SIGXFSZ, SIG_IGN));
  const auto outcome = sandboxd::run({arguments, arguments + count});
  if (!outcome) best_effort(sandboxd::write_all(STDERR_FILENO, outcome.error().describe()));
  return outcome ? 0 : 1;
}
