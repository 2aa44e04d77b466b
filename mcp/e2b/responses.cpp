#include "mcp/e2b/responses.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

namespace sandboxd::e2b {
namespace {

struct Code {
  unsigned status;
  const char* word;
};

constexpr Code kInternal{500, "internal"};
constexpr Code kGone{502, "unavailable"};

// The few cases that the SDKs tell apart within one kind of error are marked by an errno.
Code code_of(const Error& error) {
  switch (error.error_number) {
    case ENOSYS: return {501, "unimplemented"};
    case ENOKEY: return {401, "unauthenticated"};
    case EHOSTDOWN: return kGone;
    case EMSGSIZE: return {413, "invalid_argument"};
    case EEXIST: return {409, "already_exists"};
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return {507, "resource_exhausted"};
    default: break;
  }
  switch (error.kind) {
    case ErrorKind::invalid_argument:
    case ErrorKind::file_system: return {400, "invalid_argument"};
    case ErrorKind::not_found: return {404, "not_found"};
    case ErrorKind::conflict: return {409, "failed_precondition"};
    case ErrorKind::security: return {403, "permission_denied"};
    case ErrorKind::resource_limit: return {429, "resource_exhausted"};
    case ErrorKind::timeout: return {500, "deadline_exceeded"};
    case ErrorKind::disconnected: return {503, "unavailable"};
    default: return kInternal;
  }
}

// The server's own refusals come with a status, and no kind.
Json connect_error(unsigned status, const Error& error) {
  constexpr std::array<Code, 2> kOwn{{{429, "resource_exhausted"}, {503, "unavailable"}}};
  const auto* own = std::ranges::find(kOwn, status, &Code::status);
  return {{"code", own == kOwn.end() ? code_of(error).word : own->word},
          {"message", error.describe()}};
}

Result<> send_frame(HttpExchange& exchange, char flags, std::string_view json_text) {
  if (!exchange.notes.contains("status")) TRY(begin_chunks(exchange, kStreamType));
  std::string frame(1, flags);
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    frame += static_cast<char>(json_text.size() >> shift);
  return exchange.connection().send_chunk(frame += json_text);
}

Result<> end_stream_with(HttpExchange& exchange, const Json& trailer) {
  constexpr char kLastFrame = 2;
  TRY(send_frame(exchange, kLastFrame, dump_json(trailer)));
  return exchange.connection().send_chunk("");
}

}  // namespace

const mcp::ErrorBody& error_body_of(Protocol protocol) {
  static const mcp::ErrorBody connect = connect_error;
  static const mcp::ErrorBody rest = [](unsigned status, const Error& error) {
    return Json{{"code", status}, {"message", error.describe()}};
  };
  return protocol == Protocol::connect ? connect : rest;
}

unsigned status_of(const Error& error) { return code_of(error).status; }

Failure not_served(std::string_view what, std::string remedy) {
  return fail({ErrorKind::invalid_argument, cat("sandboxd does not serve ", what),
               std::move(remedy), ENOSYS});
}

Failure unauthenticated(std::string message, std::string remedy) {
  return fail({ErrorKind::security, std::move(message), std::move(remedy), ENOKEY});
}

Failure sandbox_is_gone(std::string_view id, std::string remedy) {
  return fail({ErrorKind::not_found,
               cat("the sandbox '", id.substr(0, 64), "' was not found running"), std::move(remedy),
               EHOSTDOWN});
}

void refuse(HttpExchange& exchange, Protocol protocol, const Error& error) {
  const unsigned status = status_of(error);
  const bool has_begun = exchange.notes.contains("status");
  exchange.notes.emplace("error", error.message);
  if (protocol == Protocol::connect && is_stream(exchange.request) &&
      (has_begun || status != kGone.status)) {
    best_effort(end_stream_with(exchange, {{"error", connect_error(status, error)}}));
  } else if (has_begun) {
    exchange.connection().close_after_response();
  } else {
    // E2B's proxy gives this status, so the SDKs read its body as one that is not from Connect.
    if (status == kGone.status) exchange.use_error_body(error_body_of(Protocol::rest));
    // A quota stays as it is however often the SDK tries, and a call that was cut off may have run.
    const bool is_safe = status == 503 && error.error_number != ECONNRESET;
    exchange.refuse(status, error, {{{"Should-Retry", is_safe ? "true" : "false"}}});
  }
}

Result<> begin_chunks(HttpExchange& exchange, const char* content_type, mcp::HttpHeaders headers) {
  headers.add("Content-Type", content_type);
  headers.add("Cache-Control", "no-store");
  return exchange.connection().begin_chunks(exchange.stamped({.headers = std::move(headers)}));
}

Result<> send_message(HttpExchange& exchange, std::string_view json_text) {
  return send_frame(exchange, 0, json_text);
}

Result<> end_stream(HttpExchange& exchange) { return end_stream_with(exchange, Json::object()); }

pollfd hangup_of(const HttpExchange& exchange) {
  return {exchange.connection().stream().socket(), POLLRDHUP, 0};
}

}  // namespace sandboxd::e2b
