// What the review page's routes share. They are private to the page, which is part of this program.
#pragma once

#include <nlohmann/json.hpp>

#include "client/client.h"
#include "mcp/http/http_server.h"

namespace sandboxd::ui {

// One request that has shown its right.
struct PageCall {
  mcp::HttpExchange& exchange;
  const Locations& locations;
  // An object. It is the body of a POST, or was signed into the address of a file.
  Json arguments;
  // Gives an address that reads just one file, and needs no token.
  std::function<std::string(std::string_view route, const Json& arguments)> sign;

  [[nodiscard]] std::string text(const char* name) const { return text_member(arguments, name); }
  [[nodiscard]] bool flag(const char* name) const { return member(arguments, name) == true; }
  [[nodiscard]] std::uint64_t number(const char* name) const {
    return unsigned_value(member(arguments, name)).value_or(0);
  }
  // It starts no daemon, or the page would undo a `sandbox-ctl stop`.
  [[nodiscard]] Result<Fd> connect() const;
  template <class Answer>
  [[nodiscard]] Result<Answer> ask(const Request& request) const {
    return call<Answer>(TRY(connect()), request);
  }
  // A workload made the content, so it gets no origin and runs no script.
  void send_file(const std::string& name, std::string_view content) const;
};

// The result is sent as JSON, unless the route has responded by itself.
using Route = std::function<Result<Json>(const PageCall&)>;

struct Routes {
  // By the name after /api/, and after /file/.
  std::map<std::string, Route, std::less<>> calls;
  std::map<std::string, Route, std::less<>> files;
};

void add_review_routes(Routes& routes);
void add_activity_routes(Routes& routes);
void add_artifact_routes(Routes& routes);
void add_stream_routes(Routes& routes);

// By the name's ending. Any type that a browser need not show is application/octet-stream.
[[nodiscard]] std::string_view media_type_of(std::string_view name);

}  // namespace sandboxd::ui
