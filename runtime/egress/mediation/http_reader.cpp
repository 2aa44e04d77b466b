#include "egress/mediation/http_reader.h"

#include <strings.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>

#include "base/units.h"

namespace sandboxd {

class HttpReader::Parser {
 public:
  Parser() = default;
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  virtual ~Parser() = default;

  virtual Result<std::string_view> read(std::string_view& input, std::size_t most) = 0;

  HttpHead head;
  bool has_whole_head = false;
  bool has_whole_body = false;
};

namespace {

namespace beast = boost::beast;

constexpr std::uint32_t kLargestHead = 64 * kKiB;
constexpr int kHttp11 = 11;

template <bool kIsRequest>
// NOLINTNEXTLINE(misc-multiple-inheritance): Beast calls back only through a base class.
class BeastParser final : public HttpReader::Parser, beast::http::basic_parser<kIsRequest> {
 public:
  explicit BeastParser(bool lacks_body) {
    this->header_limit(kLargestHead);
    this->body_limit(UINT64_MAX);
    this->skip(lacks_body);
  }

  Result<std::string_view> read(std::string_view& input, std::size_t most) override {
    piece_ = {};
    most_ = most;
    if (input.empty()) return piece_;
    beast::error_code error;
    input.remove_prefix(this->put(boost::asio::const_buffer(input.data(), input.size()), error));
    const bool needs_more = error == beast::http::error::need_more;
    // The parser bounds neither a chunk's extensions nor the trailer.
    if (needs_more && input.size() > kLargestHead) return invalid("its header is too large");
    if (error && !needs_more) return invalid("it is not well-formed HTTP/1: " + error.message());
    if (this->is_header_done() && !std::exchange(has_whole_head, true)) {
      head.keeps_alive = this->keep_alive();
      head.is_chunked = this->chunked();
      head.ends_with_connection = this->need_eof();
    }
    has_whole_body = this->is_done();
    return piece_;
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*error*/) override {
    head = {.method = method, .target = target, .is_http_1_1 = version == kHttp11};
  }
  void on_response_impl(int status, Text reason, int version, Code& /*error*/) override {
    head = {.status = status, .reason = reason, .is_http_1_1 = version == kHttp11};
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value,
                     Code& /*error*/) override {
    if (!has_whole_head) head.fields.push_back({name, value});
  }
  std::size_t on_body_impl(Text body, Code& /*error*/) override {
    piece_ = std::string_view(body).substr(0, most_);
    return piece_.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text body, Code& error) override {
    return on_body_impl(body, error);
  }
  void on_header_impl(Code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, Code& /*error*/) override {
  }
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Code& /*error*/) override {
  }
  void on_finish_impl(Code& /*error*/) override {}

  std::string_view piece_;
  std::size_t most_ = 0;
};

}  // namespace

bool HttpField::is(std::string_view other) const {
  return name.size() == other.size() && strncasecmp(name.data(), other.data(), other.size()) == 0;
}

std::size_t HttpHead::count(std::string_view name) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(fields, [&](const HttpField& field) { return field.is(name); }));
}

std::string HttpHead::value(std::string_view name) const {
  std::string list;
  for (const HttpField& field : fields) {
    if (field.is(name)) list.append(list.empty() ? "" : ", ").append(field.value);
  }
  return list;
}

void HttpHead::erase(std::string_view name) {
  std::erase_if(fields, [&](const HttpField& field) { return field.is(name); });
}

std::string HttpHead::text() const {
  const char* version = is_http_1_1 ? "HTTP/1.1" : "HTTP/1.0";
  std::string lines = method.empty() ? cat(version, ' ', status, ' ', reason, "\r\n")
                                     : cat(method, ' ', target, ' ', version, "\r\n");
  for (const auto& [name, content] : fields)
    lines.append(name).append(": ").append(content) += "\r\n";
  return lines += "\r\n";
}

HttpReader::HttpReader(Kind kind) {
  if (kind == Kind::request) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::response_to_head);
  }
}

HttpReader::HttpReader(HttpReader&&) noexcept = default;
HttpReader& HttpReader::operator=(HttpReader&&) noexcept = default;
HttpReader::~HttpReader() = default;

Result<std::string_view> HttpReader::read(std::string_view& input, std::size_t most) {
  return parser_->read(input, most);
}

bool HttpReader::has_head() const { return parser_->has_whole_head; }
bool HttpReader::is_done() const { return parser_->has_whole_body; }
HttpHead& HttpReader::head() { return parser_->head; }

}  // namespace sandboxd
