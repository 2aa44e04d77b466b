#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace sandboxd {

// Where libcurl would send a request for a URL.
struct Origin {
  std::string scheme;
  std::string host;
  std::string port;
  bool operator==(const Origin&) const = default;

  static Result<Origin> of(const std::string& url);
  [[nodiscard]] std::string text() const { return cat(host, ':', port); }
};

struct HttpCall {
  std::string url;
  // The value of the Authorization header. It is sent only to the origin of `url`.
  std::string authorization;
  std::vector<std::string> headers;
  // If there is one, it is posted, and no redirect is followed.
  std::string form;
  // Takes each piece of a body with the status 200 or 206. An error ends the call.
  std::function<Result<>(long status, std::string_view piece)> on_body;
};

struct HttpAnswer {
  long status = 0;
  // Who gave the answer, after redirects.
  Origin origin;
  std::string challenge;
  std::string content_digest;
  std::optional<Millis> retry_after;
  // The start of the body, for any other status than 200 and 206.
  std::string error_body;

  [[nodiscard]] bool is_success() const { return status == 200 || status == 206; }
};

// Makes one call at a time, and reuses connections.
class HttpClient {
 public:
  HttpClient(std::string authorities, bool allows_plain_http)
      : authorities_(std::move(authorities)), allows_plain_http_(allows_plain_http) {}

  // A failure that may pass, such as a cut connection, is of the kind `disconnected`.
  Result<HttpAnswer> perform(const HttpCall& call);

 private:
  struct Transfer;

  Result<> configure(Transfer& transfer, const std::string& url);
  Result<HttpAnswer> exchange(const HttpCall& call, const std::string& url, bool is_own_origin);
  [[nodiscard]] Failure failure_of(CURLcode code, const Transfer& transfer) const;

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::string authorities_;
  bool allows_plain_http_;
  bool was_answered_ = false;
};

[[nodiscard]] std::string url_encoded(const std::string& text);

}  // namespace sandboxd
