#include "registry/worker/registry_client.h"

#include <unistd.h>

#include <thread>

#include "base/base64.h"
#include "base/files.h"
#include "base/tree/hash.h"

namespace sandboxd {
namespace {

constexpr int kMostAttempts = 5;
constexpr Millis kFirstPause{250};
constexpr std::chrono::seconds kLongestPause{60};
constexpr std::chrono::seconds kProgressInterval{1};
constexpr const char* kAccept =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, */*;q=0.1";

bool may_pass(const Result<HttpAnswer>& answer) {
  if (!answer) return answer.error().kind == ErrorKind::disconnected;
  return answer->status == 408 || answer->status == 429 || answer->status / 100 == 5;
}

std::string describe_status(const HttpAnswer& answer) {
  const std::string reason = parse_registry_error(answer.error_body);
  return cat(answer.origin.text(), " answered ", answer.status, reason.empty() ? "" : ": ", reason);
}

}  // namespace

RegistryClient::RegistryClient(PullSetup setup, OnNotice on_notice)
    : setup_(std::move(setup)),
      on_notice_(std::move(on_notice)),
      http_(setup_.authorities, setup_.plain_http),
      base_url_(cat(setup_.plain_http ? "http://" : "https://", setup_.reference.registry, "/v2/",
                    setup_.reference.repository, '/')) {}

Result<ResolvedImage> RegistryClient::resolve() {
  std::string digest = setup_.reference.digest;
  for (int depth = 0; depth <= kMostIndexes; ++depth) {
    std::string text = TRY(get_document(
        "manifests/" + (digest.empty() ? setup_.reference.tag : "sha256:" + digest), digest));
    if (!trim(text).starts_with('{'))
      return invalid("the answer is not a manifest",
                     "name the host that serves the registry's API");
    ImageManifest manifest = TRY(ImageManifest::parse(text));
    if (manifest.is_index()) {
      digest = manifest.choices.front().manifest.digest;
      continue;
    }
    std::string config = TRY(
        in_context(get_document("blobs/sha256:" + manifest.config.digest, manifest.config.digest),
                   "its configuration"));
    // An image for another machine is refused before any layer is fetched.
    TRY(ImageConfig::parse(config));
    return ResolvedImage{std::move(text), std::move(config), std::move(manifest.layers)};
  }
  return invalid("its indexes nest too deeply");
}

Result<> RegistryClient::download(const BlobId& blob, const Fd& file) {
  std::uint64_t written = 0;
  Clock::time_point next_report = Clock::now() + kProgressInterval;
  const auto write_piece = [&](std::string_view piece) -> Result<> {
    if (piece.size() > blob.size - written)
      return fail(ErrorKind::security, cat("the registry sent more than the ", blob.size,
                                           " bytes that the manifest states"));
    TRY(write_all(file.get(), piece));
    written += piece.size();
    if (Clock::now() < next_report) return {};
    next_report = Clock::now() + kProgressInterval;
    on_notice_(cat("fetched ", format_size(written), " of ", format_size(blob.size)));
    return {};
  };
  const auto attempt = [&] {
    HttpCall call{.url = cat(base_url_, "blobs/sha256:", blob.digest),
                  .authorization = authorization_};
    if (written > 0 && written < blob.size) call.headers = {cat("Range: bytes=", written, '-')};
    bool is_first = true;
    call.on_body = [&](long status, std::string_view piece) -> Result<> {
      // A server that cannot resume sends the whole blob again.
      if (std::exchange(is_first, false) && status == 200) {
        written = 0;
        TRY(check(lseek(file.get(), 0, SEEK_SET), "rewind"));
      }
      return write_piece(piece);
    };
    Result<HttpAnswer> answer = http_.perform(call);
    // A body without a length ends in the same way whether or not it was cut.
    if (answer && answer->is_success() && written < blob.size)
      answer =
          fail(ErrorKind::disconnected,
               cat("the registry sent only ", written, " of ", blob.size, " bytes"), "try again");
    return answer;
  };
  TRY(with_login(attempt));
  return {};
}

Result<HttpAnswer> RegistryClient::with_retries(const Attempt& attempt) {
  Millis pause = kFirstPause;
  for (int count = 1;; ++count, pause *= 2) {
    Result<HttpAnswer> answer = attempt();
    const Millis wait = answer ? answer->retry_after.value_or(pause) : pause;
    if (!may_pass(answer) || count == kMostAttempts || wait > kLongestPause) return answer;
    on_notice_(cat(answer ? describe_status(*answer) : answer.error().message, "; trying again in ",
                   format_duration(wait)));
    std::this_thread::sleep_for(wait);
  }
}

Result<HttpAnswer> RegistryClient::with_login(const Attempt& attempt) {
  HttpAnswer answer = TRY(with_retries(attempt));
  // A host that the registry redirects to has no say in where the login goes.
  if (answer.status == 401 && answer.origin == TRY(Origin::of(base_url_))) {
    TRY(log_in(TRY(Challenge::parse(answer.challenge))));
    answer = TRY(with_retries(attempt));
  }
  if (!answer.is_success()) return refusal(answer);
  return answer;
}

Result<HttpAnswer> RegistryClient::read_into(std::string& text, HttpCall call) {
  text.clear();
  call.on_body = [&](long /*status*/, std::string_view piece) -> Result<> {
    text += piece;
    if (text.size() <= kLargestManifest) return {};
    return fail(ErrorKind::resource_limit,
                "the answer is larger than " + format_size(kLargestManifest));
  };
  return http_.perform(call);
}

Result<std::string> RegistryClient::get_document(const std::string& path,
                                                 const std::string& digest) {
  std::string text;
  const HttpAnswer answer = TRY(
      with_login([&] { return read_into(text, {base_url_ + path, authorization_, {kAccept}}); }));
  // For a tag, only the registry states a digest. Schema 1, which is refused, hashes other bytes.
  const std::string expected = !digest.empty() || text.contains("\"fsLayers\"")
                                   ? digest
                                   : parse_digest(answer.content_digest).value_or("");
  if (expected.empty() || expected == sha256_of_content(text)) return text;
  return fail(
      ErrorKind::security,
      cat("what the registry sent for ", expected.substr(0, 12), " does not have its digest"),
      "try again, or have the image pushed again");
}

Result<> RegistryClient::log_in(const Challenge& challenge) {
  authorization_ =
      challenge.scheme == "basic" ? basic_login() : "Bearer " + TRY(get_token(challenge));
  return {};
}

Result<std::string> RegistryClient::get_token(const Challenge& challenge) {
  const std::string host = TRY(Origin::of(challenge.realm)).host;
  const bool is_trusted =
      host == TRY(Origin::of(base_url_)).host || host == lowercase(setup_.login_host);
  untrusted_host_ = is_trusted || setup_.login.empty() ? "" : host;

  // The scope is our own, so that the registry cannot have us fetch a token for anything more.
  std::string query =
      "scope=" + url_encoded(cat("repository:", setup_.reference.repository, ":pull"));
  if (!challenge.service.empty()) query += "&service=" + url_encoded(challenge.service);
  HttpCall call{.url = challenge.realm};
  if (is_trusted && !setup_.login.identity_token.empty()) {
    call.form = cat(query, "&grant_type=refresh_token&client_id=sandboxd&refresh_token=",
                    url_encoded(setup_.login.identity_token));
  } else {
    call.url += cat(call.url.contains('?') ? '&' : '?', query);
    if (is_trusted) call.authorization = basic_login();
  }
  std::string text;
  const HttpAnswer answer = TRY(with_retries([&] { return read_into(text, call); }));
  if (!answer.is_success()) return refusal(answer);
  return parse_token(text);
}

std::string RegistryClient::basic_login() const {
  const RegistryLogin& login = setup_.login;
  return login.password.empty() && login.user.empty()
             ? ""
             : "Basic " + to_base64(cat(login.user, ':', login.password));
}

Failure RegistryClient::refusal(const HttpAnswer& answer) const {
  const std::string message = describe_status(answer);
  if (answer.status == 404)
    return fail(ErrorKind::not_found, message, "check the repository's name and the tag");
  if (may_pass(answer))
    return fail(ErrorKind::execution, message,
                answer.retry_after ? "try again in " + format_duration(*answer.retry_after)
                                   : "try again later");
  if (answer.status != 401 && answer.status != 403) return fail(ErrorKind::execution, message);
  const std::string& registry = setup_.reference.registry;
  if (!untrusted_host_.empty())
    return fail(
        ErrorKind::security,
        cat(message, "; your login was not sent to the token server, which is on another host"),
        "if you trust that host with it, add --login-host " + shell_word(untrusted_host_));
  return fail(ErrorKind::security, message,
              setup_.login.empty()
                  ? cat(setup_.login_file,
                        " has no login for it: check the name, or run docker login ", registry)
                  : cat("check the name, and that your login for ", registry, " may read it"));
}

}  // namespace sandboxd
