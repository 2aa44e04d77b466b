// Writes what E2B's clients read. An error is JSON with a code and a message, and the code is an
// HTTP status, or in the Connect protocol a word.
#pragma once

#include <poll.h>

#include <string>
#include <string_view>

#include "mcp/e2b/requests.h"

namespace sandboxd::e2b {

enum class Protocol : std::uint8_t { rest, connect };

[[nodiscard]] const mcp::ErrorBody& error_body_of(Protocol protocol);

[[nodiscard]] unsigned status_of(const Error& error);

// For a part of E2B that this server does not have.
[[nodiscard]] Failure not_served(std::string_view what, std::string remedy = {});
[[nodiscard]] Failure unauthenticated(std::string message, std::string remedy);
// For a call to a sandbox that does not run. The SDKs look for its status and its words.
[[nodiscard]] Failure sandbox_is_gone(std::string_view id, std::string remedy = {});

// Answers with the error, or ends a response that has begun so that the client sees it failed.
void refuse(HttpExchange& exchange, Protocol protocol, const Error& error);

Result<> begin_chunks(HttpExchange& exchange, const char* content_type,
                      mcp::HttpHeaders headers = {});
// These two begin a Connect stream if that has not been done.
Result<> send_message(HttpExchange& exchange, std::string_view json_text);
Result<> end_stream(HttpExchange& exchange);

// Has an event once the client has gone.
[[nodiscard]] pollfd hangup_of(const HttpExchange& exchange);

}  // namespace sandboxd::e2b
