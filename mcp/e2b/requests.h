// Reads what E2B's clients send: queries, JSON bodies, and the frames of the Connect protocol.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "base/json.h"
#include "base/units.h"
#include "mcp/http/http_server.h"

namespace sandboxd::e2b {

using mcp::HttpExchange;
using mcp::HttpRequest;

inline constexpr std::size_t kLargestMessage = 10 * kMiB;
inline constexpr const char* kStreamType = "application/connect+json";
// How long a body that is streamed may pause. The SDKs send a keepalive every 50 s.
inline constexpr std::chrono::seconds kLongestPause{75};

// Looking up an absent name gives "".
struct Query {
  std::map<std::string, std::string> values;

  // As a form encodes it. The values of a repeated name are joined by commas.
  [[nodiscard]] static Query parse(std::string_view text);
  [[nodiscard]] static Query of(const HttpRequest& request);
  [[nodiscard]] std::string operator[](const std::string& name) const;
};

// Splits a Connect stream into its messages. Each has a flag byte and a big-endian length before
// it.
class FrameReader {
 public:
  void feed(std::string_view bytes) { unread_ += bytes; }
  // Nothing until a whole message has been fed.
  Result<std::optional<Json>> next();
  [[nodiscard]] bool is_between_messages() const { return unread_.empty(); }

 private:
  std::string unread_;
};

[[nodiscard]] bool is_stream(const HttpRequest& request);
// The SDKs send even small bodies in chunks, and one of unknown length counts as a large one
// against a key's limits. This reads the start of such a body, and states its length if that was
// all.
Result<> learn_body_length(HttpExchange& exchange);
// The request's JSON object, or a stream's only message. An empty body is an empty object.
Result<Json> read_object(HttpExchange& exchange);
// The next piece of a body that is streamed, or "" at its end.
Result<std::string> read_piece(HttpExchange& exchange, std::uint64_t limit);

// Each of these reads one member. Null counts as absent, and another type is an error.
Result<std::string> text_in(const Json& object, const char* name);
Result<std::optional<bool>> flag_in(const Json& object, const char* name);
Result<std::optional<std::int64_t>> number_in(const Json& object, const char* name,
                                              std::int64_t least, std::int64_t most);
Result<Environment> strings_in(const Json& object, const char* name);
Result<Environment> variables_in(const Json& object, const char* name);

// The time after which the client gives up on a Connect call, if it has one.
[[nodiscard]] std::optional<Millis> timeout_of(const HttpRequest& request);

}  // namespace sandboxd::e2b
