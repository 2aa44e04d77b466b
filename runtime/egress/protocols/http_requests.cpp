#include "egress/protocols/http_requests.h"

#include <algorithm>
#include <map>

#include "policy/network.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLongestHead = 65'536;
constexpr std::string_view kLineEnd = "\r\n";
constexpr std::string_view kScheme = "http://";

Failure malformed() { return invalid("it is not a well-formed HTTP/1 request"); }

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").contains(static_cast<char>(letter));
  });
}

bool has_controls(std::string_view line) {
  return std::ranges::any_of(line,
                             [](unsigned char letter) { return letter < ' ' && letter != '\t'; });
}

std::string_view take_up_to(std::string_view& text, std::string_view divider) {
  const std::string_view taken = text.substr(0, text.find(divider));
  text.remove_prefix(std::min(text.size(), taken.size() + divider.size()));
  return taken;
}

// Returns only the header fields that decide where a request goes and where it ends.
Result<std::map<std::string, std::string_view>> routing_and_framing_fields(std::string_view lines) {
  std::map<std::string, std::string_view> fields;
  for (std::string_view line; !(line = take_up_to(lines, kLineEnd)).empty();) {
    if (has_controls(line) || !line.contains(':')) return malformed();
    const std::string name = lowercase(take_up_to(line, ":"));
    const bool decides = name == "host" || name == "content-length" ||
                         name == "transfer-encoding" || name == "upgrade";
    if (!is_token(name) || (decides && !fields.emplace(name, trim(line)).second))
      return malformed();
  }
  return fields;
}

}  // namespace

Result<std::string> HttpRequests::feed(std::string_view bytes) {
  held_ += bytes;
  std::string passed;
  std::string_view rest = held_;
  while (!rest.empty() && TRY(step(rest, passed))) {
  }
  held_.erase(0, held_.size() - rest.size());
  if (held_.size() > kLongestHead) return malformed();
  return passed;
}

Result<bool> HttpRequests::step(std::string_view& rest, std::string& passed) {
  if (state_ == State::awaiting_upgrade) return false;
  std::size_t size = rest.size();
  if (state_ == State::head) {
    // Reject non-HTTP traffic at once, instead of waiting for a blank line.
    if (!is_token(rest.substr(0, 1))) return malformed();
    const std::size_t end = rest.find("\r\n\r\n");
    if (end == std::string_view::npos) return false;
    TRY(take_head(rest.substr(0, end + 4), passed));
    rest.remove_prefix(end + 4);
    return true;
  }
  if (state_ == State::body || state_ == State::chunk) {
    size = std::min<std::uint64_t>(size, remaining_);
    remaining_ -= size;
    if (remaining_ == 0) state_ = state_ == State::body ? State::head : State::chunk_end;
  } else if (state_ != State::upgraded) {
    const std::size_t end = rest.find(kLineEnd);
    if (end == std::string_view::npos) return false;
    TRY(take_line(rest.substr(0, end)));
    size = end + kLineEnd.size();
  }
  passed += rest.substr(0, size);
  rest.remove_prefix(size);
  return true;
}

Result<> HttpRequests::take_head(std::string_view head, std::string& passed) {
  std::string_view line = take_up_to(head, kLineEnd);
  if (has_controls(line)) return malformed();
  const std::string_view method = take_up_to(line, " ");
  std::string_view target = take_up_to(line, " ");
  if (!is_token(method) || method == "CONNECT" || (line != "HTTP/1.1" && line != "HTTP/1.0"))
    return malformed();
  // The response to TRACE would echo the proxy's password.
  if (lowercase(method) == "trace" && proxy_authorization_)
    return invalid("TRACE cannot go through the proxy");
  auto fields = TRY(routing_and_framing_fields(head));
  TRY(check_host(fields["host"]));
  if (target.starts_with(kScheme)) {
    const std::size_t path = std::min(target.find('/', kScheme.size()), target.size());
    TRY(check_host(target.substr(kScheme.size(), path - kScheme.size())));
    target = path == target.size() ? "/" : target.substr(path);
  }
  if (!target.starts_with('/') && (target != "*" || proxy_authorization_)) return malformed();

  TRY(expect_body(fields, line));
  is_first_ = false;

  passed += cat(method, ' ', proxy_authorization_ ? cat(kScheme, host_) : "", target, ' ', line,
                kLineEnd);
  if (!proxy_authorization_.value_or("").empty())
    passed += cat("Proxy-Authorization: ", *proxy_authorization_, kLineEnd);
  // Drop Upgrade unless it starts a WebSocket: a protocol such as HTTP/2 could name other hosts.
  while (!head.empty()) {
    const std::string_view field = take_up_to(head, kLineEnd);
    if (awaits_upgrade() || !lowercase(field).starts_with("upgrade:"))
      passed += cat(field, kLineEnd);
  }
  return {};
}

Result<> HttpRequests::expect_body(std::map<std::string, std::string_view>& fields,
                                   std::string_view version) {
  const auto length =
      fields.contains("content-length") ? parse_number<std::uint64_t>(fields["content-length"]) : 0;
  const bool is_chunked = fields.contains("transfer-encoding");
  if (!length || (is_chunked && (lowercase(fields["transfer-encoding"]) != "chunked" ||
                                 fields.contains("content-length") || version != "HTTP/1.1")))
    return malformed();
  remaining_ = *length;
  if (is_chunked || remaining_ > 0) {
    state_ = is_chunked ? State::chunk_size : State::body;
  } else if (is_first_ && lowercase(fields["upgrade"]) == "websocket") {
    state_ = State::awaiting_upgrade;
  }
  return {};
}

Result<> HttpRequests::take_line(std::string_view line) {
  if (has_controls(line) || (state_ == State::chunk_end && !line.empty())) return malformed();
  if (state_ == State::chunk_end) {
    state_ = State::chunk_size;
  } else if (state_ == State::chunk_size) {
    const std::string_view digits = line.substr(0, line.find(';'));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), remaining_, 16);
    if (error != std::errc{} || end != digits.end()) return malformed();
    state_ = remaining_ == 0 ? State::trailer : State::chunk;
  } else if (line.empty()) {
    state_ = State::head;
  } else if (!TRY(routing_and_framing_fields(line)).empty()) {
    return malformed();
  }
  return {};
}

Result<> HttpRequests::check_host(std::string_view authority) {
  if (authority.ends_with(":80")) authority.remove_suffix(3);
  const auto named = normalize_host(authority);
  if (!named) return invalid("a request does not name its host");
  if (*named == host_) return {};
  other_host_ = *named;
  return invalid("a request names another host");
}

}  // namespace sandboxd
