#include "tools/ctl/image_pull.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "base/programs.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"
#include "host/identity.h"
#include "policy/config.h"
#include "registry/authorities.h"
#include "registry/login.h"
#include "registry/pull_worker.h"
#include "store/layer_store.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

// The layout that is being imported. Only the holder of the store's lock uses it.
constexpr const char* kDraftLayout = "draft";

// Open files, by digest. A new one has no name yet, so a pull that dies leaves nothing behind.
using OpenBlobs = std::map<std::string, Fd>;

void note_of_pull(const std::string& text) { print_note(text); }

Result<PullSetup> pull_setup(const Locations& locations, const Config& config,
                             const ImageReference& reference, const PullOptions& options) {
  PullSetup setup{.reference = reference,
                  .login_file = docker_config_file(locations.home),
                  .login_host = options.login_host.value_or(""),
                  .plain_http = options.plain_http,
                  .authorities = TRY(authorities_for(reference.registry))};
  setup.login = TRY(find_login(setup.login_file, reference, note_of_pull));
  const Identity identity =
      TRY(Identity::of_this_daemon(static_cast<std::uint32_t>(config.root_workload_id)));
  if (identity.uses_other_host_id) setup.run_as = identity.on_host.uid;
  return setup;
}

// Opens those of the layers that the store has, and that are still whole.
OpenBlobs open_kept_layers(const LayerStore& store, const std::vector<BlobId>& layers) {
  const std::map<std::string, std::string> paths = store.blobs();
  OpenBlobs blobs;
  for (const BlobId& layer : layers) {
    const auto path = paths.find(layer.digest);
    if (path == paths.end() || blobs.contains(layer.digest)) continue;
    if (auto file = open_file(path->second, O_RDONLY); file && sha256_of(*file) == layer.digest)
      blobs.emplace(layer.digest, std::move(*file));
  }
  return blobs;
}

Result<> fetch_missing_layers(PullWorker& worker, const std::vector<BlobId>& layers,
                              const Folder& store, std::uint64_t room, OpenBlobs& blobs) {
  std::map<std::string, std::uint64_t> missing;
  std::uint64_t left = room;
  for (const BlobId& layer : layers) {
    if (blobs.contains(layer.digest) || !missing.emplace(layer.digest, layer.size).second) continue;
    if (layer.size > left)
      return fail(
          ErrorKind::resource_limit,
          cat("its layers take more than the ", format_size(room), " that max_total_disk leaves"),
          "remove some images, or raise that setting");
    left -= layer.size;
  }
  for (std::size_t number = 0; const BlobId& layer : layers) {
    const bool is_kept = blobs.contains(layer.digest);
    const std::string label =
        cat("layer ", ++number, " of ", layers.size(), " (", layer.digest.substr(0, 12), ')');
    print_note(cat(label, is_kept ? " is here already" : ": fetching " + format_size(layer.size)));
    if (is_kept) continue;
    Fd file =
        TRY(own(openat(store.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), "create a file"));
    TRY(in_context(worker.fetch(layer, file), label));
    blobs.emplace(layer.digest, std::move(file));
  }
  return {};
}

Result<> write_layout(const std::string& path, const ResolvedImage& image,
                      const OpenBlobs& layers) {
  const Folder blobs = TRY(Folder::create(path + "/blobs/sha256"));
  for (const auto& [digest, file] : layers) {
    TRY(check(
        linkat(AT_FDCWD, file.proc_path().c_str(), blobs.get(), digest.c_str(), AT_SYMLINK_FOLLOW),
        "keep the layer ", digest));
  }
  const std::string digest = sha256_of_content(image.manifest);
  TRY(blobs.write_new(digest, image.manifest, 0600));
  TRY(blobs.write_new(sha256_of_content(image.config), image.config, 0600));
  const Folder layout = TRY(Folder::open(path));
  TRY(layout.write_new("oci-layout", R"({"imageLayoutVersion":"1.0.0"})", 0600));
  return layout.write_new("index.json",
                          cat(R"({"schemaVersion":2,"manifests":[{"digest":"sha256:)", digest,
                              R"(","size":)", image.manifest.size(), "}]}"),
                          0600);
}

Failure name_is_taken(const ImageInfo& image) {
  return fail(ErrorKind::conflict,
              cat("another image is called '", image.name, "' already, from ", image.origin),
              "give this one another NAME, or remove that one");
}

Result<> pull_as(const Locations& locations, const std::string& name,
                 const ImageReference& reference, const PullOptions& options) {
  const Config config = TRY(load_config(locations.config_file()));
  const PullSetup setup = TRY(pull_setup(locations, config, reference, options));
  std::optional<PullWorker> worker(std::in_place, note_of_pull);
  const ResolvedImage image = TRY(worker->start(pull_program(), setup));
  const std::string digest = sha256_of_content(image.manifest);

  // The daemon is started first, since it sets up the state folder.
  TRY(ask<Images>(locations, ImageRequest{}));
  const LayerStore store(locations.state_folder);
  const Folder locked = TRY(store.lock([] { print_note("waiting for another pull to end"); }));
  TRY(remove_tree(locked, kDraftLayout));
  const std::vector<ImageInfo> known = TRY(ask<Images>(locations, ImageRequest{})).all;
  if (const auto same = std::ranges::find(known, name, &ImageInfo::name); same != known.end()) {
    if (same->digest != digest) return name_is_taken(*same);
    print_note(name + " is up to date");
    return {};
  }

  // This bounds the download. The daemon counts the workspaces too, when it unpacks.
  const std::uint64_t used = std::min(bytes_of_trees(known) + store.bytes(), config.max_total_disk);
  OpenBlobs layers = open_kept_layers(store, image.layers);
  TRY(fetch_missing_layers(*worker, image.layers, locked, config.max_total_disk - used, layers));
  worker.reset();

  const auto import_and_keep = [&]() -> Result<> {
    const std::string draft = join_path(store.path(), kDraftLayout);
    TRY(write_layout(draft, image, layers));
    TRY(ask<Images>(locations, ImageRequest{ImageAction::add, name, draft, reference.text()}));
    TRY(remove_tree(locked, digest));
    return check(renameat(locked.get(), kDraftLayout, locked.get(), digest.c_str()),
                 "keep the layers");
  };
  Result<> imported = import_and_keep();
  best_effort(remove_tree(locked, kDraftLayout));
  return imported;
}

}  // namespace

Result<int> pull_image(const Locations& locations, const PullOptions& options) {
  const ImageReference reference =
      TRY(in_context(ImageReference::parse(options.reference), "cannot use that reference"));
  const std::string name = options.name.value_or(reference.default_name());
  TRY(check_name(name));
  TRY(in_context(pull_as(locations, name, reference, options), "cannot pull ", reference.text()));
  print(name + "\n");
  return 0;
}

}  // namespace sandboxd
