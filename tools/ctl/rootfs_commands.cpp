#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "cli/program.h"
#include "ipc/daemon_socket.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/image_pull.h"
#include "tools/ctl/image_recipe.h"

namespace sandboxd {
namespace {

struct RootfsOptions {
  bool json = false;
  std::string name;
  std::string path;
  std::optional<std::string> built_name;
  std::optional<std::string> recipe;
  std::vector<std::string> include;
  std::vector<std::string> mirrors;
};

Result<int> list(const Locations& locations, const RootfsOptions& options) {
  Json json{{"images", Json::array()}};
  std::vector<std::vector<std::string>> rows{{"NAME", "SIZE", "CREATED", "DIGEST", "ORIGIN"}};
  for (const ImageInfo& image : TRY(ask<Images>(locations, ImageRequest{})).all) {
    json["images"].push_back({{"name", image.name},
                              {"bytes", image.bytes},
                              {"created", format_time(image.created)},
                              {"digest", image.digest},
                              {"origin", image.origin}});
    rows.push_back({image.name, format_size(image.bytes), format_time(image.created),
                    image.digest.substr(0, 12), image.origin});
  }
  print_listing(options.json, json, rows);
  return 0;
}

Result<int> import_image(const Locations& locations, const RootfsOptions& options) {
  if (struct stat status{}; stat(options.path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode))
    return invalid(options.path + " is a pipe, and an archive is read twice",
                   "save it to a file first");
  const std::string path = TRY(real_path(options.path));
  TRY(ask<Images>(locations, ImageRequest{ImageAction::add, options.name, path, path}));
  print(options.name + "\n");
  return 0;
}

Result<> build_anew(const Locations& locations, const ImageRecipe& recipe, ImageRequest request) {
  // The tarball is an unnamed file (O_TMPFILE), so nothing is left behind even after a crash.
  TRY(open_private_folder(locations.state_folder));
  const Fd tarball =
      TRY(own(open(locations.state_folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
              "create a file in ", locations.state_folder));
  TRY(recipe.build(tarball));
  request.path = cat("/proc/", getpid(), "/fd/", tarball.get());
  TRY(ask<Images>(locations, request));
  return {};
}

Result<int> build(const Locations& locations, const RootfsOptions& options) {
  ImageRecipe recipe = TRY(ImageRecipe::load(options.recipe));
  recipe.include.insert(recipe.include.end(), options.include.begin(), options.include.end());
  if (!options.mirrors.empty()) recipe.mirrors = options.mirrors;
  const ImageRequest request{.action = ImageAction::add,
                             .name = options.built_name.value_or("debian"),
                             .origin = recipe.origin()};
  const bool is_built = std::ranges::any_of(
      TRY(ask<Images>(locations, ImageRequest{})).all, [&](const ImageInfo& image) {
        return image.name == request.name && image.origin == request.origin;
      });
  const auto cached = is_built ? Images{} : ask<Images>(locations, request);
  if (cached) {
    print_note("this recipe has been built already; to build it afresh, remove its images");
  } else {
    TRY(cached.error().kind == ErrorKind::not_found ? build_anew(locations, recipe, request)
                                                    : fail(cached.error()));
  }
  print(request.name + "\n");
  return 0;
}

Result<int> remove(const Locations& locations, const RootfsOptions& options) {
  TRY(ask<Images>(locations, ImageRequest{ImageAction::remove, options.name}));
  return 0;
}

}  // namespace

void add_rootfs_commands(Commands& commands) {
  auto& options = commands.options<RootfsOptions>();
  CommandLine& rootfs = commands.root().subcommand(
      "rootfs", "Pull, build, import, list or remove images for --rootfs");
  auto& pull = commands.options<PullOptions>();
  CommandLine& pulling =
      commands.on(rootfs.subcommand("pull", "Fetch an image from a registry"), pull_image, pull);
  pulling.required("REFERENCE", pull.reference, "HOST[:PORT]/REPOSITORY[:TAG][@DIGEST]");
  pulling.value("NAME", "", pull.name, "Its name [the repository's last part, and the tag]");
  pulling.flag("--plain-http", pull.plain_http, "Use no TLS, not even for the login");
  pulling.value("--login-host", "HOST", pull.login_host,
                "Let a token server on this host have the login");
  CommandLine& building = commands.on(
      rootfs.subcommand("build", "Build a Debian image with mmdebstrap"), build, options);
  building.value("NAME", "", options.built_name, "Its name [debian]");
  building.value("--recipe", "FILE", options.recipe, "A recipe like the built-in debian.json");
  building.values("--include", "PACKAGE", options.include, "Install this too");
  building.values("--mirror", "MIRROR", options.mirrors, "A URL, or a line of sources.list");
  CommandLine& importing = commands.on(
      rootfs.subcommand("import", "Import a tarball, or a saved image"), import_image, options);
  importing.required("NAME", options.name, "Its name");
  importing.required("PATH", options.path, "The tarball, a docker save archive, or an OCI layout");
  commands.on(rootfs.subcommand("rm", "Remove an image"), remove, options)
      .required("NAME", options.name, "Its name");
  rootfs.subcommand("list", "List the images").flag("--json", options.json, "Print JSON");
  commands.on(rootfs, list, options);
}

}  // namespace sandboxd
