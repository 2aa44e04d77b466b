#include "mcp/server/launcher.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "client/client.h"

namespace sandboxd::mcp {
namespace {

[[noreturn]] void serve(const Fd& front, const Locations& locations, const NarrowRequest& ceiling) {
  prctl(PR_SET_NAME, "sandbox-launch");
  // Release the standard streams: the MCP client must see EOF as soon as the server process exits.
  for (int stream = 0; stream < kStandardStreams; ++stream) dup2(front.get(), stream);
  for (char request = 0; read(front.get(), &request, 1) == 1;) {
    const auto connection = connect_narrowed(locations, ceiling);
    best_effort(connection ? send<Reply>(front, Done{}, std::array{connection->get()})
                           : send<Reply>(front, connection.error()));
  }
  _exit(0);
}

}  // namespace

Result<Launcher> Launcher::start(const Locations& locations, const NarrowRequest& ceiling) {
  auto [ours, theirs] = TRY(make_socket_pair());
  const pid_t child = fork();
  TRY(check(child, "start the launcher"));
  if (child > 0) return Launcher(std::move(ours));
  ours.reset();
  serve(theirs, locations, ceiling);
}

Result<Fd> Launcher::connect() const {
  const std::scoped_lock lock(*turn_);
  best_effort(write_all(channel_.get(), "c"));
  auto reply = receive<Reply>(channel_);
  if (!reply)
    return fail(reply.error().while_doing("the launcher").with_remedy("restart sandbox-mcp"));
  TRY(expect<Done>(std::move(reply->message)));
  return std::move(reply->descriptors.at(0));
}

}  // namespace sandboxd::mcp
