#pragma once

#include "base/fd.h"
#include "registry/challenge.h"
#include "registry/messages.h"
#include "registry/worker/http_client.h"

namespace sandboxd {

// The pulling side of the OCI distribution protocol, for one repository.
class RegistryClient {
 public:
  using OnNotice = std::function<void(const std::string&)>;

  RegistryClient(PullSetup setup, OnNotice on_notice);

  Result<ResolvedImage> resolve();
  // It writes no more than the blob's size. The caller checks the digest.
  Result<> download(const BlobId& blob, const Fd& file);

 private:
  using Attempt = std::function<Result<HttpAnswer>()>;

  Result<HttpAnswer> with_retries(const Attempt& attempt);
  // Logs in if the registry asks for that. Any answer but a success is an error.
  Result<HttpAnswer> with_login(const Attempt& attempt);
  Result<HttpAnswer> read_into(std::string& text, HttpCall call);
  Result<std::string> get_document(const std::string& path, const std::string& digest);
  Result<> log_in(const Challenge& challenge);
  Result<std::string> get_token(const Challenge& challenge);
  [[nodiscard]] std::string basic_login() const;
  [[nodiscard]] Failure refusal(const HttpAnswer& answer) const;

  PullSetup setup_;
  OnNotice on_notice_;
  HttpClient http_;
  // Ends in "/v2/REPOSITORY/".
  std::string base_url_;
  std::string authorization_;
  // The host of a token server from which the login was withheld.
  std::string untrusted_host_;
};

}  // namespace sandboxd
