#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "mcp/protocol/consent.h"
#include "mcp/protocol/json_rpc.h"
#include "mcp/protocol/resources.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

struct ServerDescription {
  std::string name;
  std::string version;
  std::string instructions;
  std::vector<Tool> tools;
  std::optional<Resources> resources;
};

// One client's conversation, in either era: `initialize` selects the rules of 2024-11-05 to
// 2025-11-25, and a request with the `_meta` of 2026-07-28 needs no handshake. It knows no
// transport.
class Session {
 public:
  // Called from any thread.
  using Send = std::function<void(const Json& message)>;
  using Work = std::move_only_function<void()>;

  static constexpr std::size_t kMostCalls = 64;

  Session(const ServerDescription& server, Send send) : server_(server), send_(std::move(send)) {}

  // Takes the next message, in order. It answers what is quick, and gives back a tool call to be
  // run on some thread while further messages are taken.
  [[nodiscard]] Work accept(std::string_view text);

 private:
  struct Peer {
    std::string version;
    std::string name;
    Json capabilities;
    [[nodiscard]] bool modern() const;
  };
  struct Running {
    Fd cancellation;
    std::atomic<bool> cancelled = false;
  };
  // The response to one message, if it gets one.
  struct Answer {
    std::optional<Json> now;
    std::move_only_function<std::optional<Json>()> later;
  };

  Work accept_batch(const Json& batch);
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
                               const Peer& peer, const Running& running);
  RpcResult<Answer> begin_resource_request(const std::string& method, const Json& id,
                                           const Json& params, const Peer& peer);
  void cancel(const Json& id);
  [[nodiscard]] Json completed(Json result, const Peer& peer) const;

  const ServerDescription& server_;
  Send send_;
  std::optional<Peer> initialized_;
  ConsentDesk consent_;
  std::mutex mutex_;
  std::map<Json, std::shared_ptr<Running>> running_;
};

}  // namespace sandboxd::mcp
