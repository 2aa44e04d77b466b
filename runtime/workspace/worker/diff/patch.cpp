#include "workspace/worker/diff/patch.h"

#include <array>

#include "base/files.h"
#include "base/path.h"
#include "workspace/worker/diff/libgit.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestFile = 64 * kMiB;
constexpr std::size_t kMostWarnings = 20;

struct Side {
  // The mode as git writes it, or empty if there is no file.
  std::string mode;
  std::string content;
};

Result<Side> side_of(const Found& entry) {
  if (!entry || entry->is_folder()) return Side{};
  const mode_t mode = entry->status.st_mode;
  const char* regular = (mode & S_IXUSR) != 0 ? "100755" : "100644";
  return Side{S_ISLNK(mode) ? "120000" : regular, TRY(content_of(*entry, kLargestFile))};
}

std::string quoted(std::string_view prefix, std::string_view path) {
  std::string text(prefix);
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte >= 0x7f) {
      text += cat('\\', byte >> 6U, byte >> 3U & 7U, byte & 7U);
    } else {
      text += cat(letter == '"' || letter == '\\' ? "\\" : "", letter);
    }
  }
  return text.size() == prefix.size() + path.size() ? text : cat('"', text, '"');
}

// libgit2 produces the hunks. It sees only buffers, so the names and modes are written here.
Result<std::string> patch_between(const std::string& path, const Side& old, const Side& now) {
  std::string text = cat("diff --git ", quoted("a/", path), ' ', quoted("b/", path), '\n');
  if (old.mode.empty() || now.mode.empty()) {
    text += cat(old.mode.empty() ? "new" : "deleted", " file mode ", old.mode, now.mode, '\n');
  } else if (old.mode != now.mode) {
    text += cat("old mode ", old.mode, "\nnew mode ", now.mode, '\n');
  } else if (old.content == now.content) {
    return "";
  }
  if (old.content == now.content) return text;

  // NOLINTNEXTLINE(*-invalid-enum-default-initialization): the next line initializes it.
  git_diff_options options{};
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_SHOW_BINARY;
  options.id_abbrev = GIT_OID_HEXSZ;
  const auto bytes = [](const Side& side) {
    return side.mode.empty() ? nullptr : side.content.data();
  };
  const auto patch =
      TRY(git_make(git_patch_free, git_patch_from_buffers, bytes(old), old.content.size(), "f",
                   bytes(now), now.content.size(), "f", &options));
  git_buf buffer{};
  const GitOwned<git_buf> release(&buffer, git_buf_dispose);
  TRY(check_git(git_patch_to_buf(&buffer, patch.get())));
  const std::string_view theirs(buffer.ptr, buffer.size);

  const std::string_view index =
      theirs.substr(theirs.find("\nindex ") + 1, 8 + (2 * GIT_OID_HEXSZ));
  const std::size_t hunks = theirs.find("\n@@ ");
  text += cat(index, old.mode == now.mode ? " " + now.mode : "");
  if (hunks == std::string_view::npos)
    return cat(text, theirs.substr(theirs.find("\nGIT binary patch")));
  const auto name = [&](const char* prefix, const Side& side) {
    return side.mode.empty() ? "/dev/null"
                             : quoted(prefix, path) + (path.contains(' ') ? "\t" : "");
  };
  return cat(text, "\n--- ", name("a/", old), "\n+++ ", name("b/", now), theirs.substr(hunks));
}

Result<std::string> patch_for(const Comparison& comparison, const Difference& difference,
                              const std::string& prefix) {
  const std::string path = join_path(prefix, difference.path);
  if (cat('/', lowercase(path), '/').contains("/.git/"))
    return invalid("git applies nothing in .git");
  const Side old = TRY(side_of(TRY(comparison.before.find_path(difference.path))));
  const Side now = TRY(side_of(TRY(comparison.after.find_path(difference.path))));
  std::string text;
  if (!old.mode.empty() && !now.mode.empty() && difference.status == ChangeStatus::type_changed) {
    text = TRY(patch_between(path, old, {})) + TRY(patch_between(path, {}, now));
  } else if (!old.mode.empty() || !now.mode.empty()) {
    text = TRY(patch_between(path, old, now));
  }
  if (text.empty())
    return invalid("git keeps no folders, and of a mode only whether it is executable");
  return text;
}

}  // namespace

Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen,
                                             const std::string& prefix) {
  std::vector<std::string> warnings;
  for (const Difference* difference : chosen) {
    if (difference->is_implied) continue;
    if (const auto text = patch_for(comparison, *difference, prefix)) {
      TRY(write_all(file, *text));
    } else if (warnings.size() < kMostWarnings) {
      warnings.push_back(
          cat("the patch leaves out ", difference->path, ": ", text.error().message));
    } else if (warnings.size() == kMostWarnings) {
      warnings.emplace_back("the patch leaves out more; the list of changes has them");
    }
  }
  return warnings;
}

}  // namespace sandboxd
