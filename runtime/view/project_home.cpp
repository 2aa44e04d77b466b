// For a sandbox whose project is $HOME, and whose commands start through a login shell.
#include <sys/stat.h>

#include <array>
#include <utility>

#include "base/path.h"
#include "view/view_draft.h"

namespace sandboxd {
namespace {

// Tools would look for these in $HOME, but they stay in the user's own home folder.
constexpr std::array<std::pair<const char*, const char*>, 10> kSettings{{
    {"CARGO_HOME", ".cargo"},
    {"RUSTUP_HOME", ".rustup"},
    {"CONDARC", ".condarc"},
    {"GOENV", ".config/go/env"},
    {"GRADLE_USER_HOME", ".gradle"},
    {"MISE_DATA_DIR", ".local/share/mise"},
    {"NPM_CONFIG_USERCONFIG", ".npmrc"},
    {"PIP_CONFIG_FILE", ".config/pip/pip.conf"},
    {"PIP_CONFIG_FILE", ".pip/pip.conf"},
    {"UV_CONFIG_FILE", ".config/uv/uv.toml"},
}};

// Most systems' own profile resets the PATH, which would drop an image's programs and the user's.
constexpr const char* kProfile = R"(if [ -n "${PS1-}" ]; then PS1='\w\$ '; fi
)";
// The host's scripts are left out, since the caller's environment has their effect already.
constexpr const char* kImageScripts = R"(for script in /etc/profile.d/*.sh; do
  if [ -r "$script" ]; then . "$script"; fi
done
unset script
)";

}  // namespace

Result<> make_project_the_home(ViewDraft& draft) {
  draft.view.project_is_home = true;
  for (const auto& [variable, name] : kSettings) {
    const std::string path = join_path(draft.view.home, name);
    if (draft.has_mount_within(path)) draft.view.variables.try_emplace(variable, path);
  }
  const std::string profile = "/etc/profile";
  if (draft.project.system) return draft.add_generated_file(profile, cat(kProfile, kImageScripts));
  if (const auto covered = draft.files.status(profile)) {
    draft.list.add({.kind = MountKind::generated_file,
                    .target = profile,
                    .source_id = id_of(*covered),
                    .mode = S_IFREG | 0644,
                    .text = kProfile});
  }
  return {};
}

}  // namespace sandboxd
