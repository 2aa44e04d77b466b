#include "workspace/worker/diff/patch.h"

#include <array>
#include <ranges>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/hash.h"
#include "workspace/worker/diff/libgit.h"
#include "workspace/worker/diff/renames.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestFile = 64 * kMiB;
constexpr std::size_t kMostWarnings = 20;

struct Side {
  // The mode as git writes it, or empty if there is no file.
  std::string mode;
  std::string content;
};

const char* git_mode(mode_t mode) {
  if (S_ISLNK(mode)) return "120000";
  return (mode & S_IXUSR) != 0 ? "100755" : "100644";
}

Result<Side> side_of(const Found& entry) {
  if (!entry || entry->is_folder()) return Side{};
  return Side{git_mode(entry->status.st_mode), TRY(content_of(*entry, kLargestFile))};
}

Result<std::pair<Side, Side>> sides_of(const Comparison& comparison, const Difference& difference) {
  Side old = TRY(side_of(TRY(difference.renamed_from.empty()
                                 ? comparison.old_entry(difference)
                                 : comparison.before.find_path(difference.renamed_from))));
  if (const auto& result = difference.result)
    return std::pair{std::move(old), Side{git_mode(result->mode), result->content}};
  Side now = TRY(side_of(TRY(comparison.after.find_path(difference.path))));
  return std::pair{std::move(old), std::move(now)};
}

// The result points into both sides.
Result<GitOwned<git_patch>> hunks_between(const Side& old, const Side& now) {
  // NOLINTNEXTLINE(*-invalid-enum-default-initialization): the next line initializes it.
  git_diff_options options{};
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_SHOW_BINARY;
  options.id_abbrev = GIT_OID_HEXSZ;
  const auto bytes = [](const Side& side) {
    return side.mode.empty() ? nullptr : side.content.data();
  };
  return git_make(git_patch_free, git_patch_from_buffers, bytes(old), old.content.size(), "f",
                  bytes(now), now.content.size(), "f", &options);
}

// The next `count` lines of `text`, which is advanced past them.
std::string_view take_lines(std::string_view& text, int count) {
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count)
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
  return std::exchange(text, text.substr(end)).substr(0, end);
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
Result<std::string> patch_between(const std::string& old_path, const std::string& path,
                                  const Side& old, const Side& now, bool with_binaries) {
  std::string text = cat("diff --git ", quoted("a/", old_path), ' ', quoted("b/", path), '\n');
  if (old.mode.empty() || now.mode.empty()) {
    text += cat(old.mode.empty() ? "new" : "deleted", " file mode ", old.mode, now.mode, '\n');
  } else if (old.mode != now.mode) {
    text += cat("old mode ", old.mode, "\nnew mode ", now.mode, '\n');
  } else if (old.content == now.content && old_path == path) {
    return "";
  }
  if (old_path != path)
    text += cat("rename from ", quoted("", old_path), "\nrename to ", quoted("", path), '\n');
  if (old.content == now.content) return text;
  if (!with_binaries && (is_binary(old.content) || is_binary(now.content)))
    return text + "Binary files differ\n";

  const auto patch = TRY(hunks_between(old, now));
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
  const auto name = [](const char* prefix, const std::string& file, const Side& side) {
    return side.mode.empty() ? "/dev/null"
                             : quoted(prefix, file) + (file.contains(' ') ? "\t" : "");
  };
  return cat(text, "\n--- ", name("a/", old_path, old), "\n+++ ", name("b/", path, now),
             theirs.substr(hunks));
}

Result<std::string> patch_for(const Comparison& comparison, Difference& difference,
                              const std::string& prefix, bool with_binaries) {
  const std::string path = join_path(prefix, difference.path);
  if (cat('/', lowercase(path), '/').contains("/.git/"))
    return invalid("git applies nothing in .git");
  const auto [old, now] = TRY(sides_of(comparison, difference));
  if (!difference.result && !now.mode.empty())
    difference.hash =
        now.mode == git_mode(S_IFLNK) ? hash_of_link(now.content) : hash_of_content(now.content);
  std::string text;
  if (!old.mode.empty() && !now.mode.empty() && difference.status == ChangeStatus::type_changed) {
    text = TRY(patch_between(path, path, old, {}, with_binaries)) +
           TRY(patch_between(path, path, {}, now, with_binaries));
  } else if (!old.mode.empty() || !now.mode.empty()) {
    text = TRY(patch_between(
        difference.renamed_from.empty() ? path : join_path(prefix, difference.renamed_from), path,
        old, now, with_binaries));
  }
  // The source has this merge's changes already.
  if (difference.merged) return text;
  if (text.empty())
    return invalid("git keeps no folders, and of a mode only whether it is executable");
  return text;
}

}  // namespace

Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen,
                                             const std::string& prefix, bool with_binaries) {
  std::vector<std::string> warnings;
  for (Difference* difference : chosen) {
    if (difference->is_implied) continue;
    if (const auto text = patch_for(comparison, *difference, prefix, with_binaries)) {
      TRY(write_all(file, *text));
      difference->patch_bytes = text->size();
    } else if (warnings.size() < kMostWarnings) {
      warnings.push_back(
          cat("the patch leaves out ", difference->path, ": ", text.error().message));
    } else if (warnings.size() == kMostWarnings) {
      warnings.emplace_back("the patch leaves out more; the list of changes has them");
    }
  }
  return warnings;
}

Result<std::string> content_of_side(const Comparison& comparison, const Difference& difference,
                                    bool is_new) {
  auto [old, now] = TRY(sides_of(comparison, difference));
  return std::move((is_new ? now : old).content);
}

void describe_for_person(const Comparison& comparison, const std::vector<Difference*>& chosen) {
  find_renames(comparison, chosen);
  for (Difference* difference : chosen | std::views::take(kMostListed)) {
    const auto sides = difference->is_implied || difference->is_folder()
                           ? invalid("it has no lines")
                           : sides_of(comparison, *difference);
    if (!sides || is_binary(sides->first.content) || is_binary(sides->second.content)) continue;
    const auto patch = hunks_between(sides->first, sides->second);
    std::size_t added = 0;
    std::size_t removed = 0;
    if (!patch || git_patch_line_stats(nullptr, &added, &removed, patch->get()) < 0) continue;
    difference->lines_added = added;
    difference->lines_removed = removed;
  }
}

Result<FileVersion> without_hunks(const Comparison& comparison, const Difference& difference,
                                  const std::vector<std::uint32_t>& declined) {
  if (!S_ISREG(difference.old_mode) || !S_ISREG(difference.new_mode))
    return invalid(difference.path + " can only be applied whole");
  const auto [old, now] = TRY(sides_of(comparison, difference));
  const auto patch = TRY(hunks_between(old, now));
  if (std::ranges::max(declined) >= git_patch_num_hunks(patch.get()))
    return invalid(difference.path + " has no such hunk");

  FileVersion result{difference.new_mode};
  std::string_view old_rest = old.content;
  std::string_view new_rest = now.content;
  int lines_passed = 0;
  for (std::uint32_t number = 0; number < git_patch_num_hunks(patch.get()); ++number) {
    const git_diff_hunk* hunk = nullptr;
    TRY(check_git(git_patch_get_hunk(&hunk, nullptr, patch.get(), number)));
    // Lines are counted from 1, and the hunk of an empty file starts at 0.
    const int between = std::max(hunk->old_start - 1, 0) - lines_passed;
    result.content += take_lines(old_rest, between);
    take_lines(new_rest, between);
    const std::string_view old_lines = take_lines(old_rest, hunk->old_lines);
    const std::string_view new_lines = take_lines(new_rest, hunk->new_lines);
    result.content += std::ranges::count(declined, number) > 0 ? old_lines : new_lines;
    lines_passed += between + hunk->old_lines;
  }
  result.content += old_rest;
  return result;
}

}  // namespace sandboxd
