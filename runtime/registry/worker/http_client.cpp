#include "registry/worker/http_client.h"

#include <algorithm>
#include <array>

#include "base/version.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

constexpr int kMostRedirects = 10;
constexpr std::size_t kMostHeaderBytes = 64 * kKiB;
constexpr std::size_t kMostErrorBytes = 64 * kKiB;
// A connection counts as cut once it has been slower than this for this long.
constexpr long kLeastBytesPerSecond = 100;
constexpr long kPatienceSeconds = 30;

std::string take_curl_text(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text == nullptr ? "" : text;
}

// The values of all the last response's headers of this name, joined by commas.
std::string header_values(CURL* curl, const char* name) {
  std::vector<std::string> values;
  for (curl_header* header = nullptr;
       curl_easy_header(curl, name, values.size(), CURLH_HEADER, -1, &header) == CURLHE_OK;)
    values.emplace_back(header->value);
  return join(values, ",");
}

}  // namespace

struct HttpClient::Transfer {
  CURL* curl;
  const HttpCall& call;
  HttpAnswer answer;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> reason{};
  std::size_t header_bytes = 0;
  // Why a callback ended the transfer.
  Result<> outcome;

  void add_header(const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  static std::size_t on_header(char* /*line*/, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    transfer.header_bytes += size;
    if (transfer.header_bytes <= kMostHeaderBytes) return size;
    transfer.outcome =
        fail(ErrorKind::resource_limit, cat(transfer.answer.origin.text(), " sent over ",
                                            format_size(kMostHeaderBytes), " of headers"));
    return 0;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    HttpAnswer& answer = transfer.answer;
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &answer.status);
    if (answer.is_success()) {
      transfer.outcome = transfer.call.on_body(answer.status, {bytes, size});
      return transfer.outcome ? size : 0;
    }
    answer.error_body.append(bytes, size);
    return answer.error_body.size() <= kMostErrorBytes ? size : 0;
  }
};

Result<Origin> Origin::of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    return lowercase(take_curl_text(text));
  };
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https"))
    return invalid("the registry points to something that is not an http or https URL");
  return Origin{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT)};
}

std::string url_encoded(const std::string& text) {
  return take_curl_text(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())));
}

// Redirects are followed here and not by libcurl, so that each step is checked.
Result<HttpAnswer> HttpClient::perform(const HttpCall& call) {
  if (!curl_) return fail(ErrorKind::execution, "libcurl cannot start");
  const Origin own = TRY(Origin::of(call.url));
  std::string url = call.url;
  for (int step = 0; step <= kMostRedirects; ++step) {
    HttpAnswer answer = TRY(exchange(call, url, TRY(Origin::of(url)) == own));
    const char* next = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr || answer.status / 100 != 3 || !call.form.empty()) return answer;
    url = next;
  }
  return invalid(cat(own.text(), " redirects more than ", kMostRedirects, " times"));
}

Result<> HttpClient::configure(Transfer& transfer, const std::string& url) {
  bool is_accepted = true;
  const auto set = [&](CURLoption option, auto value) {
    is_accepted = curl_easy_setopt(curl_.get(), option, value) == CURLE_OK && is_accepted;
  };
  curl_easy_reset(curl_.get());
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, cat("sandboxd/", kVersion).c_str());
  set(CURLOPT_HTTPHEADER, transfer.headers.get());
  if (!transfer.call.form.empty()) set(CURLOPT_POSTFIELDS, transfer.call.form.c_str());
  // No proxy can reach this machine's loopback.
  if (const auto parsed = Url::parse("http://" + transfer.answer.origin.host);
      parsed && parsed->is_on_loopback())
    set(CURLOPT_PROXY, "");

  curl_blob authorities{authorities_.data(), authorities_.size(), CURL_BLOB_NOCOPY};
  for (const CURLoption option : {CURLOPT_CAINFO_BLOB, CURLOPT_PROXY_CAINFO_BLOB})
    set(option, &authorities);
  // The worker cannot read the files that libcurl was built to use.
  for (const CURLoption option :
       {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH})
    curl_easy_setopt(curl_.get(), option, nullptr);

  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, static_cast<long>(256 * kKiB));
  set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
  set(CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
  set(CURLOPT_ERRORBUFFER, transfer.reason.data());
  set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
  set(CURLOPT_WRITEDATA, &transfer);
  if (is_accepted) return {};
  return fail(ErrorKind::execution, "this libcurl lacks a feature", "install its OpenSSL build");
}

Result<HttpAnswer> HttpClient::exchange(const HttpCall& call, const std::string& url,
                                        bool is_own_origin) {
  Transfer transfer{curl_.get(), call, {.origin = TRY(Origin::of(url))}};
  HttpAnswer& answer = transfer.answer;
  if (answer.origin.scheme != "https" && !allows_plain_http_)
    return fail(ErrorKind::security,
                cat("the registry points to ", answer.origin.text(), " without TLS"),
                "give --plain-http if you trust the network");
  for (const std::string& line : call.headers) transfer.add_header(line);
  if (is_own_origin && !call.authorization.empty())
    transfer.add_header("Authorization: " + call.authorization);
  TRY(configure(transfer, url));
  const CURLcode code = curl_easy_perform(curl_.get());
  // libcurl must not write to `transfer` when it closes a connection later.
  curl_easy_setopt(curl_.get(), CURLOPT_ERRORBUFFER, nullptr);
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  was_answered_ = was_answered_ || answer.status != 0;
  TRY(transfer.outcome);
  if (code != CURLE_OK && answer.error_body.size() <= kMostErrorBytes)
    return failure_of(code, transfer);

  answer.challenge = header_values(curl_.get(), "WWW-Authenticate");
  answer.content_digest = header_values(curl_.get(), "Docker-Content-Digest");
  if (curl_off_t seconds = 0;
      curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds) == CURLE_OK && seconds > 0)
    answer.retry_after = std::chrono::seconds(std::min<curl_off_t>(seconds, 1'000'000));
  return std::move(answer);
}

// Errors name the origin and not the URL, whose query may be a signature.
Failure HttpClient::failure_of(CURLcode code, const Transfer& transfer) const {
  const std::string message =
      cat(transfer.answer.origin.text(), ": ",
          transfer.reason[0] == '\0' ? curl_easy_strerror(code) : transfer.reason.data());
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
    return fail(ErrorKind::security, message,
                "if a private authority signed its certificate, name that in SSL_CERT_FILE");
  if (code == CURLE_SSL_CONNECT_ERROR && message.contains("wrong version number"))
    return fail(ErrorKind::execution, message, "if it has no TLS, give --plain-http");
  constexpr std::array kCuts{CURLE_PARTIAL_FILE, CURLE_RECV_ERROR, CURLE_SEND_ERROR,
                             CURLE_GOT_NOTHING,  CURLE_HTTP2,      CURLE_HTTP2_STREAM};
  // Before the first answer, these more likely mean a wrong address than a passing fault.
  constexpr std::array kUnreachable{CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,
                                    CURLE_SSL_CONNECT_ERROR, CURLE_OPERATION_TIMEDOUT};
  if (std::ranges::count(kCuts, code) > 0 ||
      (was_answered_ && std::ranges::count(kUnreachable, code) > 0))
    return fail(ErrorKind::disconnected, message, "try again");
  return fail(ErrorKind::execution, message, "check the registry's address, and https_proxy");
}

}  // namespace sandboxd
