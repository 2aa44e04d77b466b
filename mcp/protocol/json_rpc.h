#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"

namespace sandboxd::mcp {

inline constexpr int kParseError = -32700;
inline constexpr int kInvalidRequest = -32600;
inline constexpr int kMethodNotFound = -32601;
inline constexpr int kInvalidParams = -32602;
inline constexpr int kInternalError = -32603;
// Used by protocol versions before 2026-07-28.
inline constexpr int kUnknownResource = -32002;
inline constexpr int kUnsupportedVersion = -32022;

struct RpcError {
  int code = kInternalError;
  std::string message;
  Json data;
};

template <class T>
using RpcResult = std::expected<T, RpcError>;

[[nodiscard]] inline std::unexpected<RpcError> rpc_failure(int code, std::string message,
                                                           Json data = {}) {
  return std::unexpected(RpcError{code, shortened(std::move(message)), std::move(data)});
}

[[nodiscard]] inline Json response_to(const Json& id, RpcResult<Json> outcome) {
  Json response{{"jsonrpc", "2.0"}, {"id", id}};
  if (outcome) {
    response["result"] = std::move(*outcome);
  } else {
    response["error"] = {{"code", outcome.error().code}, {"message", outcome.error().message}};
    if (!outcome.error().data.is_null()) response["error"]["data"] = outcome.error().data;
  }
  return response;
}

}  // namespace sandboxd::mcp
