#include "oci/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostValues = 100'000;

#ifdef __x86_64__
constexpr std::string_view kArchitecture = "amd64";

bool supports_variant(const std::string& variant) {
  return variant.empty() || variant == "v1" ||
         (variant == "v2" && __builtin_cpu_supports("x86-64-v2")) ||
         (variant == "v3" && __builtin_cpu_supports("x86-64-v3")) ||
         (variant == "v4" && __builtin_cpu_supports("x86-64-v4"));
}
#else
constexpr std::string_view kArchitecture = "arm64";

bool supports_variant(const std::string& variant) {
  return variant.empty() || variant == "v8" || variant == "v8.0";
}
#endif

Result<Json> parse_limited(std::string_view text) {
  if (text.size() > kLargestManifest)
    return invalid(cat("it is larger than ", format_size(kLargestManifest)));
  return parse_json(text, kMostValues);
}

// An absent list is empty.
Result<std::vector<std::string>> texts_at(const Json& object, const char* name) {
  const Json& list = member(object, name);
  const auto is_text = [](const Json& value) {
    return value.is_string() && !value.get_ref<const std::string&>().contains('\0');
  };
  if (list.is_null()) return {};
  if (!list.is_array() || !std::ranges::all_of(list, is_text))
    return invalid(cat(name, " is not a list of strings"));
  return list.get<std::vector<std::string>>();
}

Result<BlobId> blob_of(const Json& descriptor) {
  const Json& size = member(descriptor, "size");
  if (!size.is_null() && !unsigned_value(size)) return invalid("a size is not a whole number");
  return BlobId{TRY(parse_digest(text_member(descriptor, "digest"))),
                unsigned_value(size).value_or(0)};
}

bool runs_here(const Json& platform) {
  const std::string architecture = text_member(platform, "architecture");
  return architecture.empty() ||
         (architecture == kArchitecture && text_member(platform, "os") == "linux" &&
          supports_variant(text_member(platform, "variant")));
}

std::string platform_name(const Json& platform) {
  const std::string variant = text_member(platform, "variant");
  return cat(text_member(platform, "os"), '/', text_member(platform, "architecture"),
             variant.empty() ? "" : "/", variant);
}

Failure for_another_machine(const std::set<std::string>& platforms) {
  return invalid(cat("it has no image for linux/", kArchitecture),
                 platforms.empty() ? "" : "it is for " + shortened(join(platforms, ", ")));
}

bool is_image_config_type(const std::string& type) {
  return type.empty() || type == "application/vnd.oci.image.config.v1+json" ||
         type == "application/vnd.docker.container.image.v1+json";
}

// Attestations, signatures and the like are listed beside the images that they describe.
bool describes_another(const Json& descriptor) {
  const Json& annotations = member(descriptor, "annotations");
  const std::string cosign_kind = text_member(annotations, "kind");
  return annotations.contains("io.containerd.manifest.subject") ||
         annotations.contains("vnd.docker.reference.type") ||
         (cosign_kind.starts_with("dev.cosignproject.cosign/") &&
          !cosign_kind.contains("/image")) ||
         text_member(member(descriptor, "platform"), "os") == "unknown" ||
         !is_image_config_type(text_member(descriptor, "artifactType"));
}

Result<std::vector<IndexEntry>> choices_among(const Json& descriptors) {
  std::vector<IndexEntry> choices;
  std::set<std::string> digests;
  std::set<std::string> other_platforms;
  for (const Json& descriptor : descriptors) {
    if (describes_another(descriptor)) continue;
    const Json& platform = member(descriptor, "platform");
    if (!runs_here(platform)) {
      other_platforms.insert(platform_name(platform));
    } else if (BlobId blob = TRY(blob_of(descriptor)); digests.insert(blob.digest).second) {
      const Json& annotations = member(descriptor, "annotations");
      choices.push_back({std::move(blob),
                         text_member(annotations, "io.containerd.image.name") +
                             text_member(annotations, "org.opencontainers.image.ref.name"),
                         platform.contains("architecture")});
    }
  }
  if (choices.empty()) return for_another_machine(other_platforms);
  std::ranges::stable_partition(choices, &IndexEntry::names_platform);
  return choices;
}

Failure too_many_layers() {
  return invalid(cat("it has more than ", kMostLayers, " layers"), "build it with fewer");
}

}  // namespace

Result<std::string> parse_digest(std::string_view text) {
  constexpr std::string_view kAlgorithm = "sha256:";
  if (text.starts_with(kAlgorithm) && text.size() == kAlgorithm.size() + 64 &&
      text.find_first_not_of("0123456789abcdef", kAlgorithm.size()) == std::string_view::npos)
    return std::string(text.substr(kAlgorithm.size()));
  return invalid(cat("'", text.substr(0, 80), "' is not a SHA-256 digest"),
                 "one is sha256: and 64 of the characters 0-9 and a-f");
}

Result<ImageManifest> ImageManifest::parse(std::string_view text) {
  const Json document = TRY(parse_limited(text));
  if (const Json& entries = member(document, "manifests"); entries.is_array())
    return ImageManifest{.choices = TRY(choices_among(entries))};
  if (document.contains("fsLayers"))
    return invalid("it is in Docker's obsolete schema 1", "push it again with a current tool");
  const Json& config = member(document, "config");
  const Json& layers = member(document, "layers");
  if (!config.is_object() || !(layers.is_array() || layers.is_null()))
    return invalid("it is not an image's manifest");
  if (const std::string type = text_member(config, "mediaType"); !is_image_config_type(type))
    return invalid(cat("it is no image, but an artifact of the type ", type.substr(0, 100)));
  if (layers.size() > kMostLayers) return too_many_layers();
  ImageManifest manifest{.config = TRY(blob_of(config))};
  for (const Json& layer : layers) manifest.layers.push_back(TRY(blob_of(layer)));
  return manifest;
}

Result<ImageConfig> ImageConfig::parse(std::string_view text) {
  const Json document = TRY(parse_limited(text));
  if (!document.is_object()) return invalid("it is not an image's configuration");
  if (!runs_here(document)) return for_another_machine({platform_name(document)});
  ImageConfig config{.diff_ids = TRY(texts_at(member(document, "rootfs"), "diff_ids"))};
  for (const std::string& variable : TRY(texts_at(member(document, "config"), "Env"))) {
    if (const std::size_t equals = variable.find('='); equals != std::string::npos)
      config.environment[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return config;
}

Result<ArchiveManifest> ArchiveManifest::parse(std::string_view text) {
  const Json document = TRY(parse_limited(text));
  // An image with several tags may be listed once for each.
  std::set<std::string> configs;
  for (const Json& image : document) configs.insert(text_member(image, "Config"));
  if (!document.is_array() || configs.empty() || configs.contains(""))
    return invalid("it is not a list of images", "save the image with docker save or podman save");
  if (configs.size() > 1)
    return invalid(cat("it has ", configs.size(), " images"), "save one of them alone");
  ArchiveManifest manifest{*configs.begin(), TRY(texts_at(document.front(), "Layers"))};
  if (manifest.layers.size() > kMostLayers) return too_many_layers();
  return manifest;
}

}  // namespace sandboxd
