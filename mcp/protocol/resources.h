#pragma once

#include "mcp/protocol/json_rpc.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

struct ResourcePage {
  std::vector<ResourceLink> resources;
  std::string next_cursor;
};

struct ResourceContent {
  std::string mime_type;
  std::string content;
  bool is_base64 = false;
};

// The resources that a server offers. They all share one URI template.
struct Resources {
  ResourceLink uri_template;
  std::function<Result<ResourcePage>(Call&, const std::string& cursor)> list;
  std::function<Result<ResourceContent>(Call&, const std::string& uri)> read;

  [[nodiscard]] static bool serves(std::string_view method);
  // `unknown_code` is the error code for a missing resource in the client's protocol version.
  [[nodiscard]] RpcResult<Json> answer(std::string_view method, const Json& params, Call& call,
                                       int unknown_code) const;
};

}  // namespace sandboxd::mcp
