#include "registry/reference.h"

#include "base/path.h"
#include "base/pattern.h"
#include "oci/manifest.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLongestReference = 512;
constexpr const char* kReferenceForm =
    "write HOST[:PORT]/REPOSITORY[:TAG][@DIGEST], as in registry.example.com/team/app:1.0";

Result<bool> is_spelled_as(const std::string& pattern, std::string_view text) {
  if (!is_utf8(text)) return false;
  return TRY(TRY(Pattern::compile(cat("\\A", pattern, "\\z"))).find(text)).has_value();
}

// As in Docker, a first part is a host only if no repository's name could begin so.
bool looks_like_registry(std::string_view part) {
  return part.contains('.') || part.contains(':') || part == "localhost";
}

Result<std::string> parse_registry(std::string_view text) {
  constexpr std::string_view kScheme = "https://";
  if (text.find_first_of("?#") != std::string_view::npos)
    return invalid("the registry is not a host name", kReferenceForm);
  std::string registry = TRY(Url::parse(cat(kScheme, text))).public_text().substr(kScheme.size());
  if (!looks_like_registry(registry)) return invalid("it names no registry", kReferenceForm);
  return registry;
}

}  // namespace

Result<ImageReference> ImageReference::parse(std::string_view text) {
  // These errors do not repeat the text, which may have a password in it.
  if (text.size() > kLongestReference)
    return invalid(cat("it is longer than ", kLongestReference, " characters"), kReferenceForm);
  if (text.contains("://")) return invalid("it is a URL", kReferenceForm);
  const std::size_t slash = text.find('/');
  const std::string_view first = text.substr(0, slash);
  if (slash == std::string_view::npos || !looks_like_registry(first))
    return invalid("it names no registry, and none is assumed", kReferenceForm);
  if (first.contains('@'))
    return invalid("it has a login in it", "store that with docker login or skopeo login");

  ImageReference reference{.registry = TRY(parse_registry(first))};
  text.remove_prefix(slash + 1);
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    reference.digest = TRY(parse_digest(text.substr(at + 1)));
    text = text.substr(0, at);
  }
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    reference.tag = text.substr(colon + 1);
    text = text.substr(0, colon);
    if (!TRY(is_spelled_as("[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}", reference.tag)))
      return invalid(
          "its tag is not valid",
          "use up to 128 letters, digits, '_', '.' and '-', not starting with '.' or '-'");
  } else if (reference.digest.empty()) {
    reference.tag = "latest";
  }
  const std::string part = "[a-z0-9]++(?:(?:[.]|__?|-++)[a-z0-9]++)*+";
  if (text.size() > 255 || !TRY(is_spelled_as(cat(part, "(?:/", part, ")*+"), text)))
    return invalid("its repository's name is not valid",
                   "use up to 255 lower-case letters and digits, joined by '/', '.', '_' or '-'");
  reference.repository = text;
  return reference;
}

std::string ImageReference::text() const {
  return cat(registry, '/', repository, tag.empty() ? "" : ":", tag,
             digest.empty() ? "" : "@sha256:", digest);
}

std::string ImageReference::default_name() const {
  const std::string version = tag.empty() ? digest.substr(0, 12) : tag;
  return cat(name_of(repository), version == "latest" ? "" : "-" + version).substr(0, 64);
}

}  // namespace sandboxd
