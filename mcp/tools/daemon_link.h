#pragma once

#include <mutex>

#include "ipc/messages.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

// The tools' way to the daemon: a connection for each call in progress, kept for the next.
class DaemonLink {
 public:
  // Gives a connection that is narrowed already.
  using Connect = std::function<Result<Fd>()>;

  // What a link has that several clients share.
  struct Sharing {
    // Its default workspace is found by this, and not by the name of the first client to call.
    std::string client_name;
    // The daemon puts it before each name that is given to a workspace.
    std::string prefix;
  };

  explicit DaemonLink(Connect connect, Sharing sharing = {})
      : connect_(std::move(connect)), sharing_(std::move(sharing)) {}

  // Reports progress while it waits, and passes a cancellation on.
  Result<Received<Reply>> exchange(const Call& call, const Request& request,
                                   std::span<const int> descriptors = {});

  template <class Answer>
  Result<Answer> ask(const Call& call, const Request& request) {
    return expect<Answer>(TRY(exchange(call, request)).message);
  }

  // The id of the workspace that an argument names, or nothing.
  [[nodiscard]] std::string named_workspace(const Call& call,
                                            const char* argument = "workspace_id") const;
  // The call's `workspace_id`, or else this server's default workspace.
  Result<std::string> workspace_of(const Call& call);

  // Whether this daemon has that workspace for us, or with no name, our default one. It makes none.
  Result<bool> has_workspace(const std::string& name);
  // Empty until a call has needed it.
  [[nodiscard]] std::string default_workspace();
  // It may have been removed, so the next call asks for it again.
  void forget_default();

  // A connection for the caller alone. It need not be given back.
  Result<Fd> borrow();
  void give_back(Fd connection);
  // The daemon then takes the client for gone, and lets its workspaces go idle.
  void close_idle();

 private:
  Connect connect_;
  Sharing sharing_;
  std::mutex mutex_;
  std::vector<Fd> idle_;
  std::string default_workspace_;
  // False after a new connection, which may be to a new daemon that does not know whose it is.
  bool default_is_claimed_ = false;
};

}  // namespace sandboxd::mcp
