#include "workspace/unpack/oci_layout.h"

#include <fcntl.h>
#include <sodium/crypto_hash_sha256.h>
#include <unistd.h>

#include <set>

#include "base/document.h"
#include "base/files.h"
#include "base/tree/hash.h"

namespace sandboxd {
namespace {

#ifdef __x86_64__
constexpr std::string_view kArchitecture = "amd64";
#else
constexpr std::string_view kArchitecture = "arm64";
#endif
constexpr std::string_view kAlgorithm = "sha256:";
constexpr int kMostIndexes = 4;

std::string text_at(const Node* node, std::string_view name) {
  const Node* member = node == nullptr ? nullptr : node->find(name);
  return member == nullptr ? "" : member->text;
}

Result<std::string> digest_of(const Node& descriptor) {
  const std::string digest = text_at(&descriptor, "digest");
  if (digest.starts_with(kAlgorithm) &&
      digest.size() == kAlgorithm.size() + (std::size_t{2} * crypto_hash_sha256_BYTES) &&
      digest.find_first_not_of("0123456789abcdef", kAlgorithm.size()) == std::string::npos)
    return digest.substr(kAlgorithm.size());
  return descriptor.error("this has no SHA-256 digest");
}

Result<Node> read_blob(const Folder& layout, const std::string& digest) {
  return parse_document(digest, TRY(read_all(TRY(open_blob(layout, digest)).get())));
}

bool runs_here(const Node* platform) {
  const std::string architecture = text_at(platform, "architecture");
  return architecture.empty() ||
         (architecture == kArchitecture && text_at(platform, "os") == "linux");
}

Failure for_another_machine() { return invalid(cat("it has no image for linux/", kArchitecture)); }

Result<std::string> choose_manifest(const Node& index) {
  std::set<std::string> suitable;
  for (const Node& descriptor : TRY(index.list("manifests"))) {
    if (runs_here(descriptor.find("platform"))) suitable.insert(TRY(digest_of(descriptor)));
  }
  if (suitable.empty()) return for_another_machine();
  if (suitable.size() > 1)
    return invalid(cat("it has ", suitable.size(), " images"), "save one of them alone");
  return *suitable.begin();
}

}  // namespace

Result<Fd> open_blob(const Folder& layout, const std::string& digest) {
  Fd blob = TRY(layout.open_file("blobs/sha256/" + digest, O_RDONLY | O_NONBLOCK));
  if (TRY(sha256_of(blob)) != digest)
    return invalid(cat("the blob ", digest, " does not have its digest"), "fetch the image again");
  return blob;
}

Result<OciImage> OciImage::read(const Folder& layout) {
  OciImage image;
  Node manifest = TRY(parse_document(
      "index.json",
      TRY(read_all(TRY(layout.open_file("index.json", O_RDONLY | O_NONBLOCK)).get()))));
  for (int depth = 0; depth == 0 || (depth < kMostIndexes && manifest.find("manifests") != nullptr);
       ++depth) {
    image.digest = TRY(choose_manifest(manifest));
    manifest = TRY(read_blob(layout, image.digest));
  }
  for (const Node& layer : TRY(manifest.list("layers")))
    image.layers.push_back(TRY(digest_of(layer)));
  const Node* descriptor = manifest.find("config");
  if (descriptor == nullptr) return manifest.error("this is not an image's manifest");
  const Node configuration = TRY(read_blob(layout, TRY(digest_of(*descriptor))));
  if (!runs_here(&configuration)) return for_another_machine();
  if (const Node* settings = configuration.find("config")) {
    for (const std::string& variable : TRY(settings->strings("Env"))) {
      if (const std::size_t equals = variable.find('='); equals != std::string::npos)
        image.environment[variable.substr(0, equals)] = variable.substr(equals + 1);
    }
  }
  return image;
}

}  // namespace sandboxd
