#include "mcp/http/http_connection.h"

#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/dynamic_body.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace sandboxd::mcp {
namespace {

namespace http = boost::beast::http;

constexpr std::uint32_t kLargestHead = 32 * kKiB;
constexpr unsigned kHttpVersion = 11;
// For one response, or one chunk.
constexpr std::chrono::seconds kTimeToWrite{30};

HttpHeaders headers_of(const http::fields& fields) {
  HttpHeaders headers;
  for (const auto& field : fields) headers.add(field.name_string(), field.value());
  return headers;
}

template <class Message>
Message with_headers(Message message, const HttpHeaders& headers) {
  for (const auto& [name, value] : headers.fields) message.insert(name, value);
  return message;
}

http::response<http::empty_body> head_of(const HttpResponse& response) {
  http::response<http::empty_body> head;
  head.result(response.status);
  return with_headers(std::move(head), response.headers);
}

template <class Buffers>
std::string text_of(const Buffers& buffers) {
  std::string text;
  for (const boost::asio::const_buffer piece : buffers)
    text.append(static_cast<const char*>(piece.data()), piece.size());
  return text;
}

std::string text_of_head(const http::response<http::empty_body>& head) {
  return text_of(http::fields::writer(head, kHttpVersion, head.result_int()).get());
}

Failure too_large(std::string_view what, std::size_t limit) {
  return fail(ErrorKind::resource_limit,
              cat("the ", what, " is over the limit of ", format_size(limit)));
}

}  // namespace

struct HttpConnection::Parsing {
  // A string body would reserve all of a Content-Length at once.
  http::request_parser<http::dynamic_body> request;
  bool has_begun_body = false;
  std::size_t body_limit = SIZE_MAX;
};

struct HttpConnection::Response {
  http::response_parser<http::dynamic_body> parser;
};

HttpConnection::HttpConnection(ByteStream stream) : stream_(std::move(stream)) {}
HttpConnection::~HttpConnection() = default;

std::string HttpConnection::take_unparsed() { return std::exchange(unparsed_, {}); }

Result<> HttpConnection::fill(Clock::time_point deadline) {
  std::array<char, 16 * kKiB> piece;
  const std::size_t count = TRY(stream_.read_some(piece, deadline));
  if (count == 0) return fail(ErrorKind::disconnected, "the peer has gone");
  unparsed_.append(piece.data(), count);
  return {};
}

bool HttpConnection::await_message(Clock::time_point deadline) {
  return !unparsed_.empty() || fill(deadline).has_value();
}

template <class Parser, class Condition>
Result<> HttpConnection::feed(Parser& parser, const Condition& has_enough,
                              Clock::time_point deadline) {
  for (bool needs_more = unparsed_.empty(); !has_enough();) {
    // A peer that never pauses would otherwise never meet the deadline.
    if (Clock::now() > deadline) return fail(ErrorKind::timeout, "the peer is too slow");
    // The parser bounds neither a chunk's extensions nor the trailer.
    if (needs_more && unparsed_.size() > kLargestHead) return invalid("its header is too large");
    if (needs_more) TRY(fill(deadline));
    boost::beast::error_code error;
    unparsed_.erase(0, parser.put(boost::asio::buffer(unparsed_), error));
    needs_more = error == http::error::need_more || unparsed_.empty();
    if (error == http::error::body_limit) return too_large("body", parsing_->body_limit);
    if (error && error != http::error::need_more)
      return invalid("this is not HTTP/1.1: " + error.message());
  }
  return {};
}

template <class Parser>
Result<std::string> HttpConnection::read_piece(Parser& parser, Clock::time_point deadline) {
  auto& body = parser.get().body();
  TRY(feed(parser, [&] { return parser.is_done() || body.size() > 0; }, deadline));
  std::string piece = text_of(body.data());
  body.clear();
  return piece;
}

Result<HttpRequest> HttpConnection::read_request_head(Clock::time_point deadline) {
  reusable_ = false;
  parsing_ = std::make_unique<Parsing>();
  auto& parser = parsing_->request;
  parser.header_limit(kLargestHead);
  parser.body_limit(parsing_->body_limit);
  TRY(feed(parser, [&] { return parser.is_header_done(); }, deadline));
  const auto& head = parser.get();
  // Beast would take the body of any other coding for the next request.
  if (head.count(http::field::transfer_encoding) > 0 && !parser.chunked())
    return invalid("the only transfer coding is chunked");
  reusable_ = head.keep_alive() && head.version() == kHttpVersion;
  return HttpRequest{head.method_string(), head.target(), headers_of(head)};
}

Result<std::string> HttpConnection::read_body_piece(std::size_t limit, Clock::time_point deadline) {
  auto& parser = parsing_->request;
  if (!std::exchange(parsing_->has_begun_body, true)) {
    if (parser.content_length().value_or(0) > limit) return too_large("body", limit);
    parser.body_limit(parsing_->body_limit = limit);
    if (!parser.is_done() &&
        boost::beast::iequals(parser.get()[http::field::expect], "100-continue"))
      TRY(write(text_of_head(head_of({.status = 100}))));
  }
  return read_piece(parser, deadline);
}

Result<std::string> HttpConnection::read_body(std::size_t limit, Clock::time_point deadline) {
  for (std::string body;;) {
    const std::string piece = TRY(read_body_piece(limit, deadline));
    if (piece.empty()) return body;
    body += piece;
  }
}

Result<> HttpConnection::write(std::string_view bytes) {
  auto written = stream_.write(bytes, Clock::now() + kTimeToWrite);
  reusable_ = reusable_ && written;
  return written;
}

Result<> HttpConnection::respond(const HttpResponse& response) {
  reusable_ = reusable_ && parsing_->request.is_done();
  auto head = head_of(response);
  head.keep_alive(reusable_);
  if (response.status != 204) head.content_length(response.body.size());
  const bool wants_body = !parsing_ || !parsing_->request.is_header_done() ||
                          parsing_->request.get().method() != http::verb::head;
  return write(cat(text_of_head(head), wants_body ? std::string_view(response.body) : ""));
}

Result<> HttpConnection::begin_chunks(const HttpResponse& head) {
  reusable_ = reusable_ && parsing_->request.is_done();
  auto message = head_of(head);
  message.keep_alive(reusable_);
  message.chunked(true);
  return write(text_of_head(message));
}

Result<> HttpConnection::send_chunk(std::string_view bytes) {
  return write(bytes.empty()
                   ? text_of(http::make_chunk_last())
                   : text_of(http::make_chunk(boost::asio::buffer(bytes.data(), bytes.size()))));
}

Result<> HttpConnection::send_head_as_it_is(const HttpResponse& head) {
  reusable_ = false;
  return write(text_of_head(head_of(head)));
}

Result<> HttpConnection::send_request(const HttpRequest& request) {
  auto head = with_headers(http::request<http::empty_body>(), request.headers);
  head.method_string(request.method);
  head.target(request.target);
  head.erase(http::field::transfer_encoding);
  if (!request.body.empty() || head.count(http::field::content_length) > 0)
    head.content_length(request.body.size());
  return write(text_of(http::fields::writer(head, kHttpVersion, head.method()).get()) +
               request.body);
}

Result<> HttpConnection::send_request_head(const HttpRequest& request) {
  auto head = with_headers(http::request<http::empty_body>(), request.headers);
  head.method_string(request.method);
  head.target(request.target);
  return write(text_of(http::fields::writer(head, kHttpVersion, head.method()).get()));
}

Result<HttpResponse> HttpConnection::read_response_head(Clock::time_point deadline) {
  if (!response_ || response_->parser.is_header_done()) {
    response_ = std::make_unique<Response>();
    response_->parser.header_limit(kLargestHead);
    response_->parser.body_limit(SIZE_MAX);
  }
  auto& parser = response_->parser;
  TRY(feed(parser, [&] { return parser.is_header_done(); }, deadline));
  reusable_ = parser.keep_alive();
  return HttpResponse{parser.get().result_int(), headers_of(parser.get())};
}

Result<std::string> HttpConnection::read_response_piece(Clock::time_point deadline) {
  return read_piece(response_->parser, deadline);
}

}  // namespace sandboxd::mcp
