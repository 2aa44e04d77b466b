#pragma once

#include "store/image_store.h"
#include "workspace/worker_launcher.h"

namespace sandboxd {

// Adds an image to the store. The tarball or layout is unpacked by a worker, in `draft`, a path
// that is free before and after. The image may take `most_bytes`.
Result<> import_image(const ImageRequest& request, ImageStore& images,
                      const WorkerLauncher& workers, const std::string& draft,
                      std::uint64_t most_bytes, const WorkerObserver& observer);
// Gives a second name to the image that has the request's origin.
Result<> alias_image(const ImageRequest& request, ImageStore& images);

}  // namespace sandboxd
