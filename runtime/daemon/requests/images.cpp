#include "daemon/requests/handlers.h"
#include "workspace/image_import.h"

namespace sandboxd {

namespace {

Result<> add_image(const Connection& connection, const ImageRequest& request) {
  Daemon& daemon = connection.daemon;
  if (request.path.empty()) return alias_image(request, daemon.store.images);
  const std::uint64_t room = TRY(daemon.admission.room_left(kLocalOwner));
  return import_image(request, daemon.store.images, daemon.workspaces.workers,
                      daemon.sandboxes.scratch.new_path(), room, connection.observer());
}

}  // namespace

Result<Reply> handle(Connection& connection, const ImageRequest& request) {
  TRY(connection.access.check_not_narrowed("manage images"));
  Daemon& daemon = connection.daemon;
  ImageStore& images = daemon.store.images;
  if (request.action == ImageAction::add) {
    TRY(images.check_is_free(request.name));
    TRY(add_image(connection, request));
    connection.journal({.type = "lifecycle", .summary = "added the image " + request.name});
  } else if (request.action == ImageAction::remove) {
    TRY(images.remove(request.name));
    // Sandboxes in the pool keep their image's files in place.
    daemon.pool.drop_unused_since(kNever);
    TRY(images.sweep());
    connection.journal({.type = "lifecycle", .summary = "removed the image " + request.name});
  }
  return Images{images.list()};
}

}  // namespace sandboxd
