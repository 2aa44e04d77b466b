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
  // Whatever the handlers refer to.
  std::vector<std::shared_ptr<void>> kept_alive;
};

// One client's conversation, in either era: `initialize` selects the rules of 2024-11-05 to
// 2025-11-25, and a request with the `_meta` of 2026-07-28 needs no handshake. It knows no
// transport.
class Session {
 public:
  // The way back to the sender of one message.
  struct Channel {
    // Called from the thread that takes the message, and the one that does its work.
    std::function<void(const Json& message)> send;
    // It carries notifications and requests too, not only the response.
    bool streams = true;
    // If it has one of its own. No question waits past its hang-up.
    int socket = -1;
    bool hangup_cancels = false;
  };
  using Work = std::move_only_function<void()>;

  static constexpr std::size_t kMostCalls = 64;

  explicit Session(const ServerDescription& server, std::shared_ptr<ConsentDesk> consent = nullptr)
      : server_(server), consent_(consent ? std::move(consent) : std::make_shared<ConsentDesk>()) {}

  // What its `_meta` claims, if anything.
  [[nodiscard]] static std::string version_in(const Json& message);
  [[nodiscard]] static bool needs_no_handshake(const Json& message);

  // Takes the next message, in order. It answers what is quick, and gives back a tool call to be
  // run on some thread while further messages are taken. The channel must outlast that.
  [[nodiscard]] Work accept(const Json& message, const Channel& channel);
  void cancel_all();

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
  using Handler = std::function<RpcResult<Json>(const Json& params, const Peer& peer, Call& call)>;
  // Work that takes time, and can be cancelled.
  Result<Answer> begin_work(const Json& id, const Json& params, const Peer& peer, Handler handler);
  std::optional<Json> run_work(const Handler& handler, const Json& id, const Json& params,
                               const Peer& peer, const Fd& cancellation, const Channel& channel);
  RpcResult<Answer> begin_resource_request(const std::string& method, const Json& id,
                                           const Json& params, const Peer& peer);
  void cancel(const Json& id);
  [[nodiscard]] Json completed(Json result, const Peer& peer) const;

  const ServerDescription& server_;
  std::optional<Peer> initialized_;
  std::shared_ptr<ConsentDesk> consent_;
  std::mutex mutex_;
  // The event that cancels each.
  std::map<Json, std::shared_ptr<const Fd>> running_;
};

}  // namespace sandboxd::mcp
