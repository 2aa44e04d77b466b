#include "base/names.h"
#include "oci/manifest.h"
#include "registry/challenge.h"
#include "registry/docker_config.h"
#include "registry/reference.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {

void image_reference(std::string_view bytes) {
  const auto reference = ImageReference::parse(bytes);
  if (!reference) return;
  require(check_name(reference->default_name()).has_value());
  require(reference->registry.find_first_of("/@?# \\") == std::string::npos);
  require(!reference->repository.contains("..") && !reference->tag.starts_with('.'));
  // Adding ":latest" can take a text past the longest length.
  if (reference->text().size() < 500)
    require(ImageReference::parse(reference->text()) == *reference);
}

void image_manifest(std::string_view bytes) {
  const auto is_digest = [](const BlobId& blob) {
    return parse_digest("sha256:" + blob.digest).has_value();
  };
  if (const auto manifest = ImageManifest::parse(bytes)) {
    require(manifest->is_index() || is_digest(manifest->config));
    for (const IndexEntry& entry : manifest->choices) require(is_digest(entry.manifest));
    for (const BlobId& layer : manifest->layers) require(is_digest(layer));
  }
  for (const auto& [name, value] : ImageConfig::parse(bytes).value_or(ImageConfig{}).environment)
    require(!name.contains('=') && !name.contains('\0') && !value.contains('\0'));
  if (const auto archive = ArchiveManifest::parse(bytes)) require(!archive->config.empty());
}

void registry_challenge(std::string_view bytes) {
  if (const auto challenge = Challenge::parse(bytes))
    require(challenge->scheme == "basic" ||
            (challenge->scheme == "bearer" && !challenge->realm.empty()));
  require(parse_token(bytes).value_or("").find_first_of("\r\n ") == std::string::npos);
  require(parse_registry_error(bytes).size() <= 200);
}

void docker_config(std::string_view bytes) {
  const ImageReference reference{"a.test:5000", "team/app", "1"};
  if (const auto entry = parse_docker_config("config.json", bytes, reference)) {
    require(lowercase(entry->server).contains(reference.registry));
    require(!entry->helper.contains('/'));
  }
  best_effort(parse_helper_reply(bytes));
}

}  // namespace sandboxd::fuzz
