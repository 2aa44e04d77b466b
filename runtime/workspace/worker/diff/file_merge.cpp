#include "workspace/worker/diff/file_merge.h"

#include "base/files.h"
#include "base/tree/hash.h"
#include "workspace/worker/diff/libgit.h"

namespace sandboxd {

namespace {

git_merge_file_input merge_input(const std::string& content) {
  return {.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = content.data(), .size = content.size()};
}

std::optional<std::string> merge_text(const std::string& base, const std::string& ours,
                                      const std::string& theirs) {
  if (ours == base || ours == theirs) return theirs;
  if (theirs == base) return ours;
  if (is_binary(base) || is_binary(ours) || is_binary(theirs) || !start_libgit())
    return std::nullopt;
  const std::array inputs{merge_input(base), merge_input(ours), merge_input(theirs)};
  git_merge_file_result result{};
  const GitOwned<git_merge_file_result> release(&result, git_merge_file_result_free);
  if (git_merge_file(&result, inputs.data(), &inputs[1], &inputs[2], nullptr) < 0 ||
      result.automergeable == 0)
    return std::nullopt;
  return result.len == 0 ? "" : std::string(result.ptr, result.len);
}

}  // namespace

std::optional<FileVersion> FileVersion::of(const Found& entry) {
  if (!S_ISREG(mode_of(entry)) || entry->status.st_size > kLargestMerged) return std::nullopt;
  auto content = content_of(*entry, kLargestMerged);
  return content ? std::optional(FileVersion{mode_of(entry), std::move(*content)}) : std::nullopt;
}

Result<> FileVersion::write(const Folder& folder, const std::string& name) const {
  const Fd file = TRY(folder.open_file(name, O_WRONLY | O_CREAT | O_EXCL));
  TRY(write_all(file.get(), content));
  return check(fchmod(file.get(), mode & 0777), "set the mode");
}

std::optional<FileVersion> merge_files(const std::optional<FileVersion>& base,
                                       const std::optional<FileVersion>& ours,
                                       const std::optional<FileVersion>& theirs) {
  if (!base || !ours || !theirs) return std::nullopt;
  if (ours->mode != base->mode && theirs->mode != base->mode && ours->mode != theirs->mode)
    return std::nullopt;
  auto content = merge_text(base->content, ours->content, theirs->content);
  if (!content || std::cmp_greater(content->size(), kLargestMerged)) return std::nullopt;
  return FileVersion{ours->mode != base->mode ? ours->mode : theirs->mode, std::move(*content)};
}

std::optional<FileVersion> base_of(const Baseline& baseline, const MergeBases& bases,
                                   const std::string& path, const Found& ours,
                                   const Found& theirs) {
  const auto found = baseline.notes.find(path);
  if (found == baseline.notes.end() || found->second.disputed || !S_ISREG(found->second.mode))
    return std::nullopt;
  const Baseline::Note& note = found->second;
  if (auto content = bases.read(note.hash)) return FileVersion{note.mode, std::move(*content)};
  for (const Found& side : {ours, theirs}) {
    // The hash comes after the reading, so that a save between the two cannot pass for the base.
    auto version = FileVersion::of(side);
    if (version && hash_of(*side->folder, side->name, S_IFREG) == note.hash &&
        FileVersion::of(side) == version)
      return FileVersion{note.mode, std::move(version->content)};
  }
  return std::nullopt;
}

}  // namespace sandboxd
