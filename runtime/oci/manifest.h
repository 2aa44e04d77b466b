// The JSON documents that describe a container image, in the OCI's formats and in Docker's.
#pragma once

#include <optional>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"

namespace sandboxd {

inline constexpr std::size_t kLargestManifest = 4 * kMiB;
inline constexpr std::size_t kMostLayers = 500;
// How many indexes may lead to a manifest.
inline constexpr int kMostIndexes = 4;

// Takes "sha256:HEX", and returns HEX. That is safe in a path or a URL.
Result<std::string> parse_digest(std::string_view text);

struct BlobId {
  // SHA-256, in hexadecimal.
  std::string digest;
  std::uint64_t size = 0;
  RECORD(BlobId, digest, size)
};

struct IndexEntry {
  BlobId manifest;
  // The image's name in a layout, if it has one.
  std::string name;
  bool names_platform = false;
};

// An index has `choices`, and an image's manifest has the rest.
struct ImageManifest {
  // The distinct entries that may run on this machine, best first. Attestations are left out.
  std::vector<IndexEntry> choices;
  BlobId config;
  // Lowest first.
  std::vector<BlobId> layers;

  [[nodiscard]] bool is_index() const { return !choices.empty(); }
  // Fails for an index that has nothing for this machine.
  static Result<ImageManifest> parse(std::string_view text);
};

struct ImageConfig {
  Environment environment;
  // Each layer's digest when it is not compressed, as "sha256:HEX".
  std::vector<std::string> diff_ids;

  // Fails for an image that cannot run on this machine.
  static Result<ImageConfig> parse(std::string_view text);
};

// The manifest.json of an archive in Docker's own format. It holds paths within the archive.
struct ArchiveManifest {
  std::string config;
  std::vector<std::string> layers;

  static Result<ArchiveManifest> parse(std::string_view text);
};

}  // namespace sandboxd
