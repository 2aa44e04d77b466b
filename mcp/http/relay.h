// For a proxy that passes a response on as it is, and then closes the connection.
#pragma once

#include "mcp/http/http_server.h"

namespace sandboxd::mcp {

void set_connection_close(HttpHeaders& headers);

// Sends the head, and then all that `server` writes. Unless the protocol was upgraded, further data
// from the client is dropped, since it would be a request that nobody has checked.
Result<> relay_response(HttpExchange& exchange, HttpConnection& server, HttpResponse head);

}  // namespace sandboxd::mcp
