#include "workspace/unpack/saved_image.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/hash.h"
#include "oci/manifest.h"
#include "workspace/unpack/extraction.h"

namespace sandboxd {
namespace {

std::string blob_path(const std::string& digest) { return "blobs/sha256/" + digest; }

Failure wrong_digest(const std::string& path) {
  return invalid(cat("the blob ", path, " does not have its digest"), "fetch the image again");
}

// docker save stores a layer that occurs twice as a link to its first copy.
Result<Fd> open_member(const Folder& folder, const std::string& path) {
  return open_in_root(folder, path, O_RDONLY | O_NONBLOCK);
}

Result<std::string> read_member(const Folder& folder, const std::string& path) {
  return in_context(read_all(TRY(open_member(folder, path)).get(), kLargestManifest), path);
}

template <class Document>
Result<Document> read_blob(const Folder& layout, const std::string& digest) {
  const std::string text = TRY(read_member(layout, blob_path(digest)));
  if (sha256_of_content(text) != digest) return wrong_digest(digest);
  return Document::parse(text);
}

// A layout may hold unrelated images. The entries of one image differ only in their platform.
Result<> check_is_one_image(const std::vector<IndexEntry>& entries) {
  const auto is_variant = [&](const IndexEntry& entry) {
    return entry.names_platform && entry.name == entries.front().name;
  };
  if (entries.size() == 1 || std::ranges::all_of(entries, is_variant)) return {};
  return invalid(cat("it has ", entries.size(), " images"), "save one of them alone");
}

// docker save lists every platform of an image, but includes only those that it has.
std::string first_saved(const Folder& layout, const std::vector<IndexEntry>& entries) {
  const auto saved = std::ranges::find_if(entries, [&](const IndexEntry& entry) {
    return layout.status_at(blob_path(entry.manifest.digest)).has_value();
  });
  return (saved == entries.end() ? entries.front() : *saved).manifest.digest;
}

Result<SavedImage> read_layout(const Folder& layout) {
  SavedImage image;
  ImageManifest manifest = TRY(ImageManifest::parse(TRY(read_member(layout, "index.json"))));
  if (!manifest.is_index()) return invalid("its index.json is not an index");
  TRY(check_is_one_image(manifest.choices));
  for (int depth = 0; manifest.is_index(); ++depth) {
    if (depth == kMostIndexes) return invalid("its indexes nest too deeply");
    image.digest = first_saved(layout, manifest.choices);
    manifest = TRY(read_blob<ImageManifest>(layout, image.digest));
  }
  image.environment = TRY(read_blob<ImageConfig>(layout, manifest.config.digest)).environment;
  for (const BlobId& layer : manifest.layers)
    image.layers.push_back({blob_path(layer.digest), layer.digest});
  return image;
}

Result<SavedImage> read_docker_archive(const Folder& folder) {
  const ArchiveManifest manifest = TRY(in_context(
      ArchiveManifest::parse(TRY(read_member(folder, "manifest.json"))), "manifest.json"));
  const std::string text = TRY(read_member(folder, manifest.config));
  SavedImage image{.digest = sha256_of_content(text)};
  // The configuration's digest is recorded only in its name, and not by every tool.
  const std::string name = name_of(manifest.config);
  const std::string named =
      name.substr(0, name.find('.')).substr(name.starts_with("sha256:") ? 7 : 0);
  if (parse_digest("sha256:" + named) && named != image.digest) return wrong_digest(name);

  const ImageConfig config = TRY(ImageConfig::parse(text));
  if (config.diff_ids.size() != manifest.layers.size())
    return invalid("its manifest and configuration list different layers", "save the image again");
  image.environment = config.environment;
  for (std::size_t index = 0; index < manifest.layers.size(); ++index)
    image.layers.push_back(
        {manifest.layers[index], TRY(parse_digest(config.diff_ids[index])), true});
  return image;
}

}  // namespace

bool SavedImage::is_in(const Folder& folder) {
  // A root file system may have a manifest.json of its own.
  return folder.status("oci-layout") ||
         (folder.status("manifest.json") && !folder.status("bin") && !folder.status("usr"));
}

Result<SavedImage> SavedImage::read(const Folder& folder) {
  return folder.status("oci-layout") ? read_layout(folder) : read_docker_archive(folder);
}

Result<Fd> SavedImage::open_layer(const Folder& folder, const Layer& layer,
                                  std::uint64_t most_bytes) {
  Fd blob = TRY(open_member(folder, layer.path));
  if (TRY(sha256_of(blob)) == layer.digest) return blob;
  if (layer.digest_is_of_tar && TRY(decompressed_sha256(blob, most_bytes)) == layer.digest)
    return blob;
  return wrong_digest(name_of(layer.path));
}

}  // namespace sandboxd
