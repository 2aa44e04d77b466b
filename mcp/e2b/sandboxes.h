// E2B's sandboxes and snapshots are workspaces. All that is known of one is in its options, so a
// new server finds it as the last one left it.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/tokens.h"
#include "mcp/e2b/requests.h"
#include "mcp/tools/daemon_link.h"

namespace sandboxd::e2b {

using Link = std::shared_ptr<mcp::DaemonLink>;

inline constexpr const char* kHome = "/home/user";
inline constexpr std::int64_t kLongestTimeoutSeconds = 86'400;

// The names of labels, and some of their values. They are stored, so none may change.
namespace label {
inline constexpr const char* kKind = "e2b.kind";
inline constexpr const char* kSandbox = "sandbox";
inline constexpr const char* kSnapshot = "snapshot";
inline constexpr const char* kTemplate = "e2b.template";
// A JSON object.
inline constexpr const char* kMetadata = "e2b.metadata";
// A JSON list of the code contexts that the client has made.
inline constexpr const char* kContexts = "e2b.contexts";
// "public", "private", or empty if the client has not chosen.
inline constexpr const char* kPorts = "e2b.ports";
// If a call resumes it, the timeout in seconds that it then gets.
inline constexpr const char* kAutoResume = "e2b.auto_resume";
inline constexpr const char* kIdempotencyKey = "e2b.idempotency_key";
// Of a snapshot: its name, and the sandbox that it was taken of.
inline constexpr const char* kName = "e2b.name";
inline constexpr const char* kOriginal = "e2b.original";
}  // namespace label

// What each of a sandbox's tokens opens.
namespace purpose {
inline constexpr const char* kAccess = "access";
// Its ports, and the list of its code contexts.
inline constexpr const char* kTraffic = "traffic";
// Its ports. It is a part of their host names.
inline constexpr const char* kHost = "host";
}  // namespace purpose

// A sandbox or a snapshot, as it was when a request asked for it.
struct Sandbox : Description {
  Link link;

  [[nodiscard]] const std::string& id() const { return info.id; }
  [[nodiscard]] bool is_paused() const { return options.is_paused; }
  [[nodiscard]] std::string token_for(const char* use) const { return derive_token(token, use); }
  [[nodiscard]] std::string label(const char* name) const;
  // Null if the label is absent.
  [[nodiscard]] Json json_label(const char* name) const;
};

// Safe from any thread.
class Sandboxes {
 public:
  Result<Sandbox> find(const Link& link, const std::string& id, const char* kind = label::kSandbox);
  // The newest is first.
  static Result<std::vector<Sandbox>> list(const Link& link, const char* kind);
  // Calls `change` with the sandbox as it is now, and stores the options that it leaves.
  Result<Sandbox> update(const Sandbox& sandbox, const std::function<Result<>(Sandbox&)>& change);
  // Resumes it if it is paused, and makes it last for at least this long.
  Result<Sandbox> keep_running(const Sandbox& sandbox, std::int64_t seconds);
  Result<> remove(const Sandbox& sandbox);

  // A signed URL names no sandbox, and a public port's address has no token. For those, the tokens
  // of the sandboxes that were used last are kept.
  struct Known {
    std::string id;
    std::string token;
  };
  [[nodiscard]] std::vector<Known> known() const;

  // Requests that give the same name take turns.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn(const std::string& name);

 private:
  std::array<std::mutex, 64> turns_;
  mutable std::mutex mutex_;
  // The one that was used last is first.
  std::deque<Known> known_;
};

[[nodiscard]] inline std::int64_t deadline_after(std::int64_t seconds) {
  return unix_milliseconds() + (seconds * 1000);
}

}  // namespace sandboxd::e2b
