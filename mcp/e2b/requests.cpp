#include "mcp/e2b/requests.h"

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "mcp/protocol/tool.h"
#include "policy/url.h"

namespace sandboxd::e2b {
namespace {

constexpr std::chrono::seconds kTimeForObject{30};

Result<Json> parse_object(std::string_view text) {
  Json object = TRY(in_context(parse_json(text, mcp::kMostValues), "the request"));
  if (!object.is_object()) return invalid("the request must be a JSON object");
  return object;
}

Failure wrong_type(const char* name, std::string_view wanted) {
  return invalid(cat(name, " must be ", wanted));
}

// The size of a body is the client's fault, and no quota of its key.
Failure unreadable(HttpExchange& exchange, Error error) {
  exchange.connection().close_after_response();
  if (error.kind == ErrorKind::resource_limit) error.error_number = EMSGSIZE;
  return fail(error.as(ErrorKind::invalid_argument));
}

}  // namespace

Query Query::parse(std::string_view text) {
  Query query;
  for (const std::string_view entry : split(text, '&')) {
    std::string spaced(entry);
    std::ranges::replace(spaced, '+', ' ');
    const std::size_t sign = std::min(spaced.find('='), spaced.size());
    const auto [place, is_new] = query.values.try_emplace(percent_decoded(spaced.substr(0, sign)));
    place->second += cat(is_new ? "" : ",", percent_decoded(spaced.erase(0, sign + 1)));
  }
  return query;
}

Query Query::of(const HttpRequest& request) {
  const std::size_t start = std::min(request.path().size() + 1, request.target.size());
  return parse(std::string_view(request.target).substr(start));
}

std::string Query::operator[](const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

Result<std::optional<Json>> FrameReader::next() {
  constexpr std::size_t kHeadSize = 5;
  if (unread_.size() < kHeadSize) return std::nullopt;
  if (unread_[0] != 0) return invalid("a message of the stream has flags", "send it uncompressed");
  std::size_t size = 0;
  for (const char byte : unread_.substr(1, kHeadSize - 1))
    size = (size << 8U) | static_cast<unsigned char>(byte);
  if (size > kLargestMessage)
    return invalid("a message is over the limit of " + format_size(kLargestMessage),
                   "send it in parts");
  if (unread_.size() < kHeadSize + size) return std::nullopt;
  std::optional<Json> message(std::in_place,
                              TRY(parse_object(std::string_view(unread_).substr(kHeadSize, size))));
  unread_.erase(0, kHeadSize + size);
  return message;
}

bool is_stream(const HttpRequest& request) {
  return request.headers.get("content-type").starts_with(kStreamType);
}

Result<> learn_body_length(HttpExchange& exchange) {
  constexpr std::size_t kSmallBody = 64 * kKiB;
  HttpRequest& request = exchange.request;
  const Clock::time_point deadline = Clock::now() + kTimeForObject;
  while (!request.headers.get("transfer-encoding").empty() && request.body.size() < kSmallBody) {
    const auto piece = exchange.connection().read_body_piece(kLargestMessage, deadline);
    if (!piece) return unreadable(exchange, piece.error());
    request.body += *piece;
    if (!piece->empty()) continue;
    request.headers.remove("transfer-encoding");
    request.headers.add("Content-Length", cat(request.body.size()));
  }
  return {};
}

Result<Json> read_object(HttpExchange& exchange) {
  const auto rest = exchange.connection().read_body(kLargestMessage, Clock::now() + kTimeForObject);
  if (!rest) return unreadable(exchange, rest.error());
  const std::string body = std::exchange(exchange.request.body, {}) + *rest;
  if (!is_stream(exchange.request))
    return parse_object(body.empty() ? std::string_view("{}") : body);
  FrameReader frames;
  frames.feed(body);
  std::optional<Json> message = TRY(frames.next());
  if (!message || !frames.is_between_messages()) return invalid("this call takes one message");
  return std::move(*message);
}

Result<std::string> read_piece(HttpExchange& exchange, std::uint64_t limit) {
  auto piece = exchange.connection().read_body_piece(limit, Clock::now() + kLongestPause);
  if (!piece) return unreadable(exchange, piece.error());
  return piece;
}

Result<std::string> text_in(const Json& object, const char* name) {
  const Json& value = member(object, name);
  if (!value.is_null() && !value.is_string()) return wrong_type(name, "a string");
  return text_member(object, name);
}

Result<std::optional<bool>> flag_in(const Json& object, const char* name) {
  const Json& value = member(object, name);
  if (value.is_null()) return std::nullopt;
  if (!value.is_boolean()) return wrong_type(name, "true or false");
  return std::optional(value.get<bool>());
}

Result<std::optional<std::int64_t>> number_in(const Json& object, const char* name,
                                              std::int64_t least, std::int64_t most) {
  const Json& value = member(object, name);
  if (value.is_null()) return std::nullopt;
  const auto number = signed_value(value);
  if (!number || *number < least || *number > most)
    return wrong_type(name, cat("a whole number from ", least, " to ", most));
  return number;
}

Result<Environment> strings_in(const Json& object, const char* name) {
  const Json& value = member(object, name);
  if (value.is_null()) return Environment{};
  if (!value.is_object() || !std::ranges::all_of(value, &Json::is_string))
    return wrong_type(name, "an object of strings");
  return value.get<Environment>();
}

Result<Environment> variables_in(const Json& object, const char* name) {
  Environment variables = TRY(strings_in(object, name));
  TRY(in_context(check_variables(variables), name));
  return variables;
}

std::optional<Millis> timeout_of(const HttpRequest& request) {
  const auto count = parse_number<std::uint32_t>(request.headers.get("connect-timeout-ms"));
  return count > 0U ? std::optional(Millis(*count)) : std::nullopt;
}

}  // namespace sandboxd::e2b
