#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "mcp/protocol/consent.h"
#include "mcp/protocol/json_rpc.h"
#include "mcp/protocol/resources.h"
#include "mcp/protocol/tool.h"
#include "mcp/protocol/versions.h"

namespace sandboxd::mcp {

inline constexpr std::size_t kLargestMessage = 10 * kMiB;

struct ServerDescription {
  std::string name;
  std::string version;
  std::string instructions;
  std::vector<Tool> tools;
  std::optional<Resources> resources;
  // Owns the objects that the handlers refer to.
  std::vector<std::shared_ptr<void>> kept_alive;

  // By its name or an alias. Null if there is none.
  [[nodiscard]] const Tool* find_tool(const std::string& wanted) const;
};

// One client's MCP session, independent of the transport. `initialize` selects a protocol version
// from 2024-11-05 to 2025-11-25. A request with the `_meta` of 2026-07-28 needs no handshake.
class Session {
 public:
  using RunTool = std::function<Result<ToolResult>(const Tool&, Call&)>;

  // How to reply to the sender of one message.
  struct Channel {
    // Called both from the thread that accepts the message and from the thread that does its work.
    std::function<void(const Json& message)> send;
    // The channel can carry notifications and requests too, not only the response.
    bool streams = true;
    // The channel's own socket, if any. Waiting for a user's answer ends when it hangs up.
    int socket = -1;
    bool hangup_cancels = false;
    // If set, it is called in the place of a tool's handler, once the arguments have been checked.
    RunTool run_tool;
  };
  using Work = std::move_only_function<void()>;

  static constexpr std::size_t kMostCalls = 64;

  explicit Session(const ServerDescription& server,
                   std::shared_ptr<ConsentPrompter> consent = nullptr)
      : server_(server),
        consent_(consent ? std::move(consent) : std::make_shared<ConsentPrompter>()) {}

  // The protocol version that the message's `_meta` claims, or an empty string.
  [[nodiscard]] static std::string version_in(const Json& message);
  [[nodiscard]] static bool needs_no_handshake(const Json& message);

  // Accepts the next message, in order. Quick requests are answered at once. A tool call is
  // returned as Work, to run on any thread while further messages are accepted. `channel` must
  // outlive the Work.
  [[nodiscard]] Work accept(const Json& message, const Channel& channel);
  void cancel_all();

  // What `initialize` has settled, as a short word. Another server can carry on from that.
  [[nodiscard]] std::string terms() const;
  [[nodiscard]] bool resume(std::string_view terms);

 private:
  struct Peer {
    std::string version;
    std::string name;
    bool can_be_asked = false;
    [[nodiscard]] bool modern() const;
  };
  // The response to one message, if it gets one.
  struct Answer {
    std::optional<Json> now;
    std::move_only_function<std::optional<Json>(const Channel&)> later;
  };

  Work accept_batch(const Json& batch, const Channel& channel);
  Answer answer(const Json& message);
  RpcResult<Peer> identify(const Json& params) const;
  Json initialize(const Json& params);
  RpcResult<Json> answer_at_once(const std::string& method, const Json& params,
                                 const Peer& peer) const;
  RpcResult<Answer> begin_call(const Json& id, const Json& params, const Peer& peer);
  using Handler = std::function<RpcResult<Json>(const Json& params, const Peer& peer, Call& call,
                                                const Channel& channel)>;
  // Registers a request that takes time and can be cancelled.
  Result<Answer> begin_work(const Json& id, const Json& params, const Peer& peer, Handler handler);
  std::optional<Json> run_work(const Handler& handler, const Json& id, const Json& params,
                               const Peer& peer, const Fd& cancellation, const Channel& channel);
  RpcResult<Answer> begin_resource_request(const std::string& method, const Json& id,
                                           const Json& params, const Peer& peer);
  void cancel(const Json& id);
  [[nodiscard]] Json completed(Json result, const Peer& peer) const;

  const ServerDescription& server_;
  std::optional<Peer> initialized_;
  std::shared_ptr<ConsentPrompter> consent_;
  std::mutex mutex_;
  // Maps the id of each running request to the event that cancels it.
  std::map<Json, std::shared_ptr<const Fd>> running_;
};

}  // namespace sandboxd::mcp
