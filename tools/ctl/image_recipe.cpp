#include "tools/ctl/image_recipe.h"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/document.h"
#include "base/embed.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/url.h"
#include "rootfs/recipe_stamp.h"

namespace sandboxd {
namespace {

EMBED_FILE(builtin_recipe, "rootfs/debian.json")

// Packages install files under many uids, and an ordinary user has only one.
Result<> check_subordinate_ids() {
  if (geteuid() == 0) return {};
  const passwd* account = getpwuid(geteuid());
  const std::string user = account != nullptr ? account->pw_name : cat(geteuid());
  for (const char* file : {"/etc/subuid", "/etc/subgid"}) {
    if (!cat('\n', read_file(file).value_or("")).contains(cat('\n', user, ':'))) {
      return fail(
          ErrorKind::sandbox_setup,
          cat("building an image needs subordinate ids, and ", file, " has none for ", user),
          cat("run sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 ", user,
              ", or import an image"));
    }
  }
  if (!programs_on_path("newuidmap").empty()) return {};
  return fail(ErrorKind::sandbox_setup, "subordinate ids need newuidmap",
              "install the package uidmap");
}

}  // namespace

Result<ImageRecipe> ImageRecipe::load(const std::optional<std::string>& file) {
  const Node root = TRY(parse_document(
      file.value_or("debian.json"), file ? TRY(read_file(*file)) : std::string(builtin_recipe())));
  TRY(root.expect_keys({"suite", "variant", "include", "mirrors"}));
  const Node* suite = root.find("suite");
  if (suite == nullptr)
    return root.error("the suite is missing", R"(add one, such as "suite": "bookworm")");
  const Node* variant = root.find("variant");
  ImageRecipe recipe{.suite = TRY(suite->string())};
  recipe.variant = variant == nullptr ? "apt" : TRY(variant->string());
  recipe.include = TRY(root.strings("include"));
  recipe.mirrors = TRY(root.strings("mirrors"));
  return recipe;
}

std::string ImageRecipe::origin() const {
  std::string text =
      cat("mmdebstrap ", suite, ' ', variant, include.empty() ? "" : " +", join(include, ","));
  for (const std::string& mirror : mirrors) {
    for (const std::string_view word : split(mirror, ' ')) {
      const auto url = Url::parse(word);
      text += cat(' ', url ? url->public_text() : word);
    }
  }
  return text;
}

Result<> ImageRecipe::build(const Fd& tarball) const {
  if (programs_on_path("mmdebstrap").empty())
    return fail(ErrorKind::not_found, "mmdebstrap is not installed",
                "install that package, or import an image");
  TRY(check_subordinate_ids());
  std::vector<std::string> arguments{"mmdebstrap", "--mode=unshare", "--format=tar",
                                     "--variant=" + variant};
  for (const std::string& package : include) arguments.push_back("--include=" + package);
  arguments.insert(arguments.end(), {"--", suite, "-"});
  arguments.insert(arguments.end(), mirrors.begin(), mirrors.end());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // mmdebstrap would read a list of mirrors from stdin if that were a pipe.
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, tarball.get(), STDOUT_FILENO);
  // mmdebstrap runs under subordinate ids, which may not be able to enter the current folder.
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  pid_t builder = 0;
  int status = posix_spawnp(&builder, "mmdebstrap", &actions, nullptr, exec_array(arguments).data(),
                            environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return fail_with_errno(status, "start mmdebstrap");
  TRY(check(waitpid(builder, &status, 0), "wait for mmdebstrap"));
  return status == 0 ? Result<>()
                     : fail(ErrorKind::execution, "mmdebstrap failed", "see its messages above");
}

}  // namespace sandboxd
