#include "mcp/protocol/resources.h"

namespace sandboxd::mcp {
namespace {

RpcResult<Json> list_page(const Resources& resources, const Json& params, Call& call) {
  const auto page = resources.list(call, text_member(params, "cursor"));
  if (!page)
    return rpc_failure(
        page.error().kind == ErrorKind::invalid_argument ? kInvalidParams : kInternalError,
        page.error().describe());
  Json result{{"resources", Json::array()}};
  for (const ResourceLink& link : page->resources) result["resources"].push_back(describe(link));
  if (!page->next_cursor.empty()) result["nextCursor"] = page->next_cursor;
  return result;
}

RpcResult<Json> read_one(const Resources& resources, const Json& params, Call& call,
                         int unknown_code) {
  const std::string uri = text_member(params, "uri");
  if (uri.empty()) return rpc_failure(kInvalidParams, "the uri is missing");
  auto found = resources.read(call, uri);
  if (!found) {
    const ErrorKind kind = found.error().kind;
    const bool is_unknown = kind == ErrorKind::not_found || kind == ErrorKind::invalid_argument;
    return rpc_failure(is_unknown ? unknown_code : kInternalError, found.error().describe(),
                       {{"uri", shortened(uri)}});
  }
  const Json content{{"uri", uri},
                     {"mimeType", found->mime_type},
                     {found->is_base64 ? "blob" : "text", std::move(found->content)}};
  return Json{{"contents", Json::array({content})}};
}

}  // namespace

bool Resources::serves(std::string_view method) {
  return method == "resources/list" || method == "resources/read" ||
         method == "resources/templates/list";
}

RpcResult<Json> Resources::answer(std::string_view method, const Json& params, Call& call,
                                  int unknown_code) const {
  if (method == "resources/list") return list_page(*this, params, call);
  if (method == "resources/read") return read_one(*this, params, call, unknown_code);
  const Json entry{{"uriTemplate", uri_template.uri}, {"name", uri_template.name}};
  return Json{{"resourceTemplates", Json::array({entry})}};
}

}  // namespace sandboxd::mcp
