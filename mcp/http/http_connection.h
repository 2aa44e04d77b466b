#pragma once

#include "mcp/http/byte_stream.h"
#include "mcp/http/http_message.h"

namespace sandboxd::mcp {

// HTTP/1.1 on one stream. Boost.Beast parses and writes it, and is kept out of this header.
// A failure to read is of the kind invalid_argument, resource_limit, timeout or disconnected.
class HttpConnection {
 public:
  explicit HttpConnection(ByteStream stream);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  [[nodiscard]] ByteStream& stream() { return stream_; }
  // False if the stream ends, or stays silent, first.
  bool await_message(Clock::time_point deadline);
  // What has been read past the last message.
  std::string take_unparsed();

  // The server's side. The body is read apart, so that a stranger's need not be.
  Result<HttpRequest> read_request_head(Clock::time_point deadline);
  Result<std::string> read_body(std::size_t limit, Clock::time_point deadline);
  // The next piece of the body, as soon as there is one. It is empty at the end.
  Result<std::string> read_body_piece(std::size_t limit, Clock::time_point deadline);
  Result<> respond(const HttpResponse& response);
  // A response in chunks. An empty one ends it.
  Result<> begin_chunks(const HttpResponse& head);
  Result<> send_chunk(std::string_view bytes);
  // After this, the caller writes to the stream, and no further request is read.
  Result<> send_head_as_it_is(const HttpResponse& head);
  [[nodiscard]] bool is_reusable() const { return reusable_; }
  void close_after_response() { reusable_ = false; }

  // The client's side.
  Result<> send_request(const HttpRequest& request);
  // It keeps the request's own framing, and the caller then sends the body.
  Result<> send_request_head(const HttpRequest& request);
  // After a timeout, these two can be called again. The last piece is empty.
  Result<HttpResponse> read_response_head(Clock::time_point deadline);
  Result<std::string> read_response_piece(Clock::time_point deadline);

 private:
  struct Parsing;

  template <class Parser, class Condition>
  Result<> feed(Parser& parser, const Condition& has_enough, Clock::time_point deadline);
  template <class Parser>
  Result<std::string> read_piece(Parser& parser, Clock::time_point deadline);
  Result<> fill(Clock::time_point deadline);
  Result<> write(std::string_view bytes);

  ByteStream stream_;
  std::string unparsed_;
  struct Response;
  std::unique_ptr<Parsing> parsing_;
  std::unique_ptr<Response> response_;
  bool reusable_ = false;
};

}  // namespace sandboxd::mcp
