// sandbox-unpack: builds a root file system from a tarball or a saved image, confined like a
// worker.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"
#include "workspace/protocol/confined_worker.h"
#include "workspace/unpack/extraction.h"
#include "workspace/unpack/saved_image.h"

namespace sandboxd {
namespace {

constexpr const char* kArchiveFolder = "archive";

Result<Unpacked> unpack_layout(const Folder& layout, const Folder& draft,
                               const UnpackParams& params, Progress progress) {
  const SavedImage image = TRY(SavedImage::read(layout));
  if (std::ranges::count(params.known_digests, image.digest) > 0) return Unpacked{image.digest};
  TRY(draft.make_folder(kUnpackedTree, 0755));
  Extraction extraction(TRY(draft.open_folder(kUnpackedTree)), params.most_bytes, progress);
  for (const SavedImage::Layer& layer : image.layers) {
    const Fd blob = TRY(SavedImage::open_layer(layout, layer, params.most_bytes));
    TRY(in_context(extraction.unpack(blob, true), "layer ", layer.digest.substr(0, 12)));
  }
  return Unpacked{image.digest, extraction.bytes(), image.environment};
}

Result<Unpacked> unpack_tarball(const Fd& file, const Folder& draft, const UnpackParams& params,
                                Progress progress) {
  const std::string digest = TRY(sha256_of(file));
  if (std::ranges::count(params.known_digests, digest) > 0) return Unpacked{digest};
  TRY(draft.make_folder(kArchiveFolder, 0755));
  Extraction extraction(TRY(draft.open_folder(kArchiveFolder)), params.most_bytes, progress);
  TRY(extraction.unpack(file, false));
  const Folder content = TRY(draft.open_folder(kArchiveFolder));
  if (SavedImage::is_in(content)) return unpack_layout(content, draft, params, progress);
  if (TRY(content.names()).empty()) return invalid("it holds no files");
  TRY(check(renameat(draft.get(), kArchiveFolder, draft.get(), kUnpackedTree), "move the files"));
  return Unpacked{digest, extraction.bytes()};
}

Result<WorkerReply> handle(Received<WorkerRequest>& request, const Fd& control) {
  const UnpackParams params = TRY(expect<UnpackParams>(std::move(request.message)));
  const Folder draft = TRY(Folder::open(params.draft));
  Fd& source = request.descriptors.at(0);
  Result<Unpacked> unpacked;
  if (!S_ISDIR(TRY(stat_of(source.get())).st_mode)) {
    unpacked = unpack_tarball(source, draft, params, Progress(control));
  } else if (const Folder layout(std::move(source)); SavedImage::is_in(layout)) {
    unpacked = unpack_layout(layout, draft, params, Progress(control));
  } else {
    return invalid("it is a folder, and no OCI image layout",
                   "--rootfs takes a plain folder as it is");
  }
  TRY(remove_tree(draft, kArchiveFolder));
  if (unpacked && unpacked->bytes > 0) TRY(check(syncfs(draft.get()), "write the image to disk"));
  return TRY(std::move(unpacked));
}

}  // namespace

}  // namespace sandboxd

int main() { return sandboxd::run_confined_worker("sandbox-unpack", sandboxd::handle); }
