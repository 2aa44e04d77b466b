#include "daemon/image_requests.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "daemon/helpers.h"

namespace sandboxd {
namespace {

Result<Unpacked> unpack(Connection& connection, const std::string& path, const std::string& draft,
                        const std::vector<ImageInfo>& known) {
  Host& host = connection.daemon.host;
  const Fd source = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  TRY(Folder::create(draft));
  UnpackOrder order{.draft = draft,
                    .most_bytes = TRY(connection.daemon.workspaces.room_left(kLocalOwner))};
  for (const ImageInfo& image : known) order.known_digests.push_back(image.digest);
  Walls walls{.writable = {draft}};
  if (S_ISDIR(TRY(stat_of(source.get())).st_mode)) walls.readable = {TRY(real_path(path))};
  return in_context(ask_worker<Unpacked>(host, as_workload(walls, host.identity), order,
                                         {connection.socket.get()}, std::array{source.get()}),
                    "cannot import ", path);
}

Result<> add_image(Connection& connection, const ImageRequest& request, const std::string& draft) {
  ImageStore& images = connection.daemon.host.images;
  TRY(images.check_is_free(request.name));
  const std::vector<ImageInfo> known = images.list();
  const Unpacked unpacked =
      request.path.empty() ? Unpacked{} : TRY(unpack(connection, request.path, draft, known));
  const auto same = request.path.empty()
                        ? std::ranges::find(known, request.origin, &ImageInfo::origin)
                        : std::ranges::find(known, unpacked.digest, &ImageInfo::digest);
  if (same == known.end() && request.path.empty())
    return fail(ErrorKind::not_found, "no image has that origin");
  ImageInfo info = same != known.end() ? *same
                                       : ImageInfo{.digest = unpacked.digest,
                                                   .bytes = unpacked.bytes,
                                                   .created = unix_milliseconds(),
                                                   .environment = unpacked.environment};
  info.name = request.name;
  info.origin = request.origin;
  return images.add(info, join_path(draft, kUnpackedTree));
}

}  // namespace

Result<Reply> handle(Connection& connection, const ImageRequest& request) {
  if (connection.access.ceiling)
    return fail(ErrorKind::security, "a narrowed connection cannot manage images");
  Host& host = connection.daemon.host;
  if (request.action == ImageAction::add) {
    const std::string draft = host.scratch.new_path();
    const Result<> added = add_image(connection, request, draft);
    log_if_failed(remove_tree(draft));
    TRY(added);
  } else if (request.action == ImageAction::remove) {
    TRY(host.images.remove(request.name));
    connection.daemon.pool.drop_unused_since(kNever);
    TRY(host.images.sweep());
  }
  if (request.action != ImageAction::list) {
    host.journal.record(connection.access.owner(),
                        {.type = "lifecycle",
                         .summary = cat(request.action == ImageAction::add ? "added" : "removed",
                                        " the image ", request.name)});
  }
  return Images{host.images.list()};
}

}  // namespace sandboxd
