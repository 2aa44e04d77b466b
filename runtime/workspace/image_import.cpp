#include "workspace/image_import.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "telemetry/log.h"

namespace sandboxd {
namespace {

Result<> add_named(ImageInfo image, const ImageRequest& request, ImageStore& images,
                   const std::string& tree) {
  image.name = request.name;
  image.origin = request.origin;
  return images.add(image, tree);
}

}  // namespace

Result<> import_image(const ImageRequest& request, ImageStore& images,
                      const WorkerLauncher& workers, const std::string& draft,
                      std::uint64_t most_bytes, const WorkerObserver& observer) {
  const auto unpack_and_add = [&]() -> Result<> {
    const Fd source = TRY(open_file(request.path, O_RDONLY | O_NONBLOCK));
    TRY(Folder::create(draft));
    const std::vector<ImageInfo> known = images.list();
    UnpackParams params{.draft = draft, .most_bytes = most_bytes};
    for (const ImageInfo& image : known) params.known_digests.push_back(image.digest);
    WorkerPermissions permissions{.writable = {draft}};
    if (S_ISDIR(TRY(stat_of(source.get())).st_mode))
      permissions.readable = {TRY(real_path(request.path))};
    const Unpacked unpacked =
        TRY(in_context(workers.ask<Unpacked>(workers.as_workload(permissions), params, observer,
                                             std::array{source.get()}),
                       "cannot import ", request.path));

    const auto same = std::ranges::find(known, unpacked.digest, &ImageInfo::digest);
    const ImageInfo fresh{.digest = unpacked.digest,
                          .bytes = unpacked.bytes,
                          .created = unix_milliseconds(),
                          .environment = unpacked.environment};
    return add_named(same != known.end() ? *same : fresh, request, images,
                     join_path(draft, kUnpackedTree));
  };
  auto added = unpack_and_add();
  log_if_failed(remove_tree(draft));
  return added;
}

Result<> alias_image(const ImageRequest& request, ImageStore& images) {
  const std::vector<ImageInfo> known = images.list();
  const auto same = std::ranges::find(known, request.origin, &ImageInfo::origin);
  if (same == known.end()) return fail(ErrorKind::not_found, "no image has that origin");
  return add_named(*same, request, images, "");
}

}  // namespace sandboxd
