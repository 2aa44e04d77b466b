#include "egress/mediation/mediator.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/base64.h"
#include "egress/mediation/request_checks.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

// It reads no further while this much is waiting to be sent.
constexpr std::size_t kMostUnsent = 256 * kKiB;
constexpr std::size_t kLongestReportedPath = 200;
// A connection that has used this many different Basic logins is closed, to bound the redactor.
constexpr std::size_t kMostBasicLogins = 16;
constexpr std::size_t kShortestTokenAsUser = 20;
constexpr std::string_view kLastChunk = "0\r\n\r\n";
constexpr int kSwitchingProtocols = 101;
constexpr int kFirstFinalStatus = 200;

void append_body(std::string& output, std::string_view bytes, bool is_chunked) {
  if (bytes.empty()) return;
  if (is_chunked) {
    std::array<char, 16> digits{};
    output.append(digits.data(), std::to_chars(digits.begin(), digits.end(), bytes.size(), 16).ptr);
    output += "\r\n";
  }
  output.append(bytes).append(is_chunked ? "\r\n" : "");
}

// These describe one hop, and Connection could have the next hop drop any other field.
void erase_hop_fields(HttpHead& head) {
  for (const std::string_view name : {"connection", "keep-alive", "proxy-connection", "upgrade",
                                      "te", "trailer", "http2-settings", "alt-svc"})
    head.erase(name);
}

void add_upgrade_fields(HttpHead& head) {
  head.fields.push_back({"Connection", "Upgrade"});
  head.fields.push_back({"Upgrade", "websocket"});
}

// A part of a compressed body could not be unpacked.
bool takes_gzip(const HttpHead& request) {
  return lowercase(request.value("accept-encoding")).contains("gzip") &&
         request.count("range") == 0;
}

// Only what can be searched for secrets may come back.
void limit_codings(HttpHead& request) {
  const char* coding = takes_gzip(request) ? "gzip" : "identity";
  request.erase("accept-encoding");
  request.fields.push_back({"Accept-Encoding", coding});
}

// The encoded part of "Basic ...", or "".
std::string_view basic_login_in(std::string_view value) {
  constexpr std::string_view kScheme = "basic ";
  return lowercase(value.substr(0, kScheme.size())) == kScheme ? trim(value.substr(kScheme.size()))
                                                               : "";
}

}  // namespace

Mediator::Mediator(Interception terms, bool is_encrypted, Report report)
    : terms_(std::move(terms)),
      may_send_credentials_(is_encrypted || terms_.trusts_plain_http),
      report_(std::move(report)) {
  for (const Secret& secret : terms_.secrets) redactor_.add(secret.value, placeholder_of(secret));
  for (const IndexLogin& login : terms_.logins) learn_login(login);
}

void Mediator::learn_login(const IndexLogin& login) {
  const std::string& value = login.authorization;
  std::string plain = from_base64(basic_login_in(value)).value_or("");
  // A token may stand in the place of the user's name, with no password.
  if (plain.ends_with(':')) plain.pop_back();
  // It may have a dummy password too. A person's name is left alone, since packages have it.
  std::string user = plain.substr(0, plain.find(':'));
  if (user.size() < kShortestTokenAsUser || user.contains('@')) user.clear();
  for (const std::string& part :
       {value.substr(value.rfind(' ') + 1), plain.substr(plain.find(':') + 1), user}) {
    if (part.size() >= kShortestSecret) redactor_.add(part, placeholder_for("login", part.size()));
  }
}

Mediator::State Mediator::advance() {
  while (state_ == State::open && step()) {
  }
  if (state_ == State::open) take_ends();
  return state_;
}

// Returns whether anything was read.
bool Mediator::step() {
  std::string_view requests = client.received;
  std::string_view responses = server.received;
  if (const Result<> taken = take_request(requests); !taken) {
    refuse(taken.error());
  } else if (const Result<> passed = take_response(responses); !passed) {
    give_up(passed.error().describe());
  }
  const bool has_read =
      requests.size() < client.received.size() || responses.size() < server.received.size();
  client.received.erase(0, client.received.size() - requests.size());
  server.received.erase(0, server.received.size() - responses.size());
  if (state_ != State::open || websocket_ || !exchange_.response || !exchange_.response->is_done())
    return has_read;
  // A server may answer before it has read the whole request, and then it reads no more.
  if (exchange_.is_last || !exchange_.request.is_done()) state_ = State::finished;
  // What came after the response must not pass for the next one.
  if (!server.received.empty()) state_ = State::finished;
  exchange_ = {};
  return true;
}

Result<> Mediator::take_request(std::string_view& input) {
  if (websocket_ && server.unsent.size() < kMostUnsent) server.unsent += std::exchange(input, {});
  // The next request waits for this one's response.
  HttpReader& reader = exchange_.request;
  for (std::size_t before = SIZE_MAX;
       input.size() < before && !reader.is_done() && server.unsent.size() < kMostUnsent;) {
    before = input.size();
    const std::string_view body = TRY(reader.read(input));
    if (reader.has_head() && !exchange_.response) TRY(send_request_head());
    append_body(server.unsent, body, reader.head().is_chunked);
    if (reader.is_done() && reader.head().is_chunked) server.unsent += kLastChunk;
  }
  return {};
}

Result<> Mediator::send_request_head() {
  HttpHead request = exchange_.request.head();
  TRY(check_request(request, terms_));
  const bool has_body = !exchange_.request.is_done();
  const bool is_upgrade = asks_for_websocket(request) && !has_body;
  add_login(request);
  erase_hop_fields(request);
  // With an extension, messages could be compressed.
  request.erase("sec-websocket-extensions");
  if (terms_.has_credentials()) limit_codings(request);
  for (HttpField& field : request.fields) TRY(substitute(field));
  // A server that ignores a body would take it for the next request, which nobody has checked.
  const bool is_limited = !terms_.rules.empty() || !terms_.logins.empty();
  exchange_.is_last = !request.keeps_alive || !request.is_http_1_1 || (is_limited && has_body) ||
                      basic_logins_ >= kMostBasicLogins;
  if (is_upgrade) {
    add_upgrade_fields(request);
  } else if (exchange_.is_last) {
    request.fields.push_back({"Connection", "close"});
  }
  if (const auto& authorization = terms_.proxy_authorization) {
    request.target = cat("http://", terms_.host, request.target);
    if (!authorization->empty()) request.fields.push_back({"Proxy-Authorization", *authorization});
  }
  server.unsent += request.text();
  exchange_.response.emplace(request.method == "HEAD" ? HttpReader::Kind::response_to_head
                                                      : HttpReader::Kind::response);
  return {};
}

void Mediator::add_login(HttpHead& request) const {
  if (terms_.logins.empty() || !may_send_credentials_ || !only_reads(request) ||
      request.count("authorization") > 0)
    return;
  const auto best = std::ranges::max_element(terms_.logins, {}, [&](const IndexLogin& login) {
    return request.target.starts_with(login.path_prefix) ? login.path_prefix.size() + 1 : 0;
  });
  request.fields.push_back({"Authorization", best->authorization});
}

Result<> Mediator::substitute(HttpField& field) {
  if (terms_.secrets.empty() || field.is("host")) return {};
  const std::string encoded(field.is("authorization") ? basic_login_in(field.value) : "");
  std::string login = from_base64(encoded).value_or("");
  bool is_login_changed = false;
  for (const Secret& secret : terms_.secrets) {
    const bool is_in_login = reveal_secret(secret, login);
    is_login_changed = is_login_changed || is_in_login;
    if ((reveal_secret(secret, field.value) || is_in_login) && !may_send_credentials_)
      return fail(ErrorKind::security,
                  cat("the secret ", secret.name, " would be sent without TLS"), "use https");
  }
  if (!is_login_changed) return {};
  field.value = "Basic " + to_base64(login);
  if (redactor_.redact(to_base64(login)) != encoded) ++basic_logins_;
  redactor_.add_exact(to_base64(login), encoded);
  return {};
}

Result<> Mediator::take_response(std::string_view& input) {
  // An idle connection that the server writes to is of no more use.
  if (!exchange_.response && !input.empty()) state_ = State::finished;
  for (std::size_t before = SIZE_MAX;
       exchange_.response && input.size() < before && client.unsent.size() < kMostUnsent;) {
    before = input.size();
    HttpReader& reader = *exchange_.response;
    std::optional<Decompressor>& decompressor = exchange_.decompressor;
    if (websocket_) {
      client.unsent += TRY(websocket_->feed(input));
    } else if (reader.is_done()) {
      break;
    } else if (!reader.has_head()) {
      TRY(reader.read(input));
      if (reader.has_head()) TRY(send_response_head());
    } else {
      const std::string_view body =
          TRY(reader.read(input, decompressor ? Decompressor::kLargestPiece : SIZE_MAX));
      decompressor ? send_body(TRY(decompressor->feed(body))) : send_body(body);
      if (reader.is_done()) TRY(finish_response());
    }
  }
  return {};
}

Result<> Mediator::send_response_head() {
  HttpReader& reader = exchange_.response.value();
  HttpHead response = reader.head();
  const HttpHead& request = exchange_.request.head();
  if (response.status == kSwitchingProtocols) TRY(start_websocket(response));
  erase_hop_fields(response);
  const bool is_final = response.status >= kFirstFinalStatus;
  if (is_final) {
    exchange_.is_last = exchange_.is_last || !response.keeps_alive ||
                        response.ends_with_connection || !exchange_.request.is_done();
    exchange_.is_chunked = response.is_chunked;
    if (!reader.is_done()) TRY(start_decoding(response));
    if (exchange_.is_last) response.fields.push_back({"Connection", "close"});
    if (!exchange_.is_last && !response.is_http_1_1)
      response.fields.push_back({"Connection", "keep-alive"});
  }
  if (websocket_) add_upgrade_fields(response);
  client.unsent += redactor_.redact(response.text());
  exchange_.has_responded = is_final || websocket_;
  if (!exchange_.has_responded)
    reader = HttpReader(request.method == "HEAD" ? HttpReader::Kind::response_to_head
                                                 : HttpReader::Kind::response);
  return {};
}

Result<> Mediator::start_websocket(const HttpHead& response) {
  if (!asks_for_websocket(exchange_.request.head()) || !exchange_.request.is_done() ||
      lowercase(response.value("upgrade")) != "websocket" ||
      response.count("sec-websocket-extensions") > 0)
    return invalid("it switched to a protocol that was not asked for");
  websocket_.emplace(redactor_);
  return {};
}

Result<> Mediator::start_decoding(HttpHead& response) {
  if (const std::string framing = lowercase(response.value("transfer-encoding"));
      !framing.empty() && framing != "chunked")
    return invalid("its response has a transfer coding other than chunked");
  const std::string coding = lowercase(response.value("content-encoding"));
  if (!terms_.has_credentials() || coding.empty() || coding == "identity") return {};
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate")
    return invalid(
        "its response has a content coding that was not asked for, and that cannot be "
        "searched for secrets");
  // The client would take the unpacked bytes for the file that it asked for.
  if (!takes_gzip(exchange_.request.head()))
    return invalid(
        "its response is compressed unasked, and must be unpacked to be searched for "
        "secrets",
        "ask for all of it in gzip, as with curl --compressed");
  exchange_.decompressor.emplace();
  for (const std::string_view name : {"content-encoding", "content-length", "transfer-encoding",
                                      "content-md5", "content-digest", "repr-digest", "digest"})
    response.erase(name);
  exchange_.is_chunked = exchange_.request.head().is_http_1_1;
  response.is_http_1_1 = true;
  if (exchange_.is_chunked) response.fields.push_back({"Transfer-Encoding", "chunked"});
  return {};
}

void Mediator::send_body(std::string_view bytes) {
  append_body(client.unsent, redactor_.feed(bytes), exchange_.is_chunked);
}

Result<> Mediator::finish_response() {
  if (exchange_.decompressor && !exchange_.decompressor->is_complete())
    return invalid("its compressed body is cut short");
  append_body(client.unsent, redactor_.finish(), exchange_.is_chunked);
  if (exchange_.is_chunked) client.unsent += kLastChunk;
  return {};
}

void Mediator::take_ends() {
  // A client that has sent its whole request may still be waiting for the response.
  const bool awaits_response = exchange_.request.is_done() && !websocket_;
  if (client.has_ended && !awaits_response && server.unsent.empty()) state_ = State::finished;
  // With less to send than this, all that could be read has been.
  if (!server.has_ended || client.unsent.size() >= kMostUnsent) return;
  state_ = State::finished;
  // A client tries again by itself if a kept-alive connection closes with no response.
  if (websocket_ || !exchange_.has_responded || !exchange_.response) return;
  if (server.has_failed || !exchange_.response->head().ends_with_connection || !finish_response())
    state_ = State::broken;
}

void Mediator::refuse(const Error& error) {
  const HttpHead& request = exchange_.request.head();
  const std::string reason = error.describe();
  report_(RequestRefused{{request.method.empty() ? "?" : request.method, terms_.host,
                          std::string(request.path().substr(0, kLongestReportedPath)), 1},
                         reason});
  const std::string text = "sandboxd refused this request: " + reason;
  error.kind == ErrorKind::security ? respond(403, "Forbidden", text)
                                    : respond(400, "Bad Request", text);
}

void Mediator::give_up(const std::string& reason) {
  const std::string text = cat("cannot use ", terms_.host, ':', terms_.port, ": ", reason);
  report_(ConnectionFailed{text});
  respond(502, "Bad Gateway", "sandboxd " + text);
}

void Mediator::respond(int status, std::string_view phrase, const std::string& text) {
  state_ = exchange_.has_responded ? State::broken : State::finished;
  server.unsent.clear();
  if (exchange_.has_responded) return;
  client.unsent += HttpHead{.status = status,
                            .reason = std::string(phrase),
                            .fields = {{"Content-Type", "text/plain"},
                                       {"Content-Length", cat(text.size() + 1)},
                                       {"Connection", "close"}}}
                       .text();
  if (exchange_.request.head().method != "HEAD") client.unsent += text + '\n';
}

}  // namespace sandboxd
