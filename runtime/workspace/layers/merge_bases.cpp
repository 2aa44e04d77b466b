#include "workspace/layers/merge_bases.h"

#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"

namespace sandboxd {

void MergeBases::keep(const Baseline& baseline, const std::vector<std::string>& paths,
                      const Folder& upper, const Folder& source) const {
  for (const std::string& path : paths) {
    const Baseline::Note& note = baseline.notes.at(path);
    const auto ours = upper.status_at(path);
    const auto theirs = source.status_at(path);
    if (!S_ISREG(note.mode) || !ours || !theirs || path_exists(join_path(path_, note.hash)))
      continue;
    // Installing packages rewrites thousands of files as they were.
    if (ours->st_size == theirs->st_size && hash_of(upper, path, S_IFREG) == note.hash) continue;
    const auto file = source.open_file(path, O_RDONLY | O_NONBLOCK);
    const auto content = file ? read_all(file->get(), kLargestMerged) : fail(file.error());
    // If the source has changed meanwhile, the copy gets another name, and is never used.
    if (content && !is_binary(*content)) best_effort(add(*content));
  }
}

Result<std::string> MergeBases::add(std::string_view content) const {
  constexpr const char* kDraft = "new";
  const Folder folder = TRY(Folder::create(path_));
  TRY(remove_tree(folder, kDraft));
  TRY(folder.write_new(kDraft, content, 0600));
  std::string hash = TRY(hash_of(folder, kDraft, S_IFREG));
  TRY(check(renameat(folder.get(), kDraft, folder.get(), hash.c_str()), "keep a merge base"));
  return hash;
}

std::optional<std::string> MergeBases::read(const std::string& hash) const {
  const Folder folder = Folder::open(path_).value_or(Folder());
  // These files are not synced, so a power cut can leave them short.
  if (hash.empty() || hash_of(folder, hash, S_IFREG) != hash) return std::nullopt;
  const auto content = read_file(join_path(path_, hash), kLargestMerged);
  return content ? std::optional(*content) : std::nullopt;
}

void MergeBases::remove_unused(const Baseline& baseline) const {
  const auto folder = Folder::open(path_);
  if (!folder) return;
  std::set<std::string_view> used;
  for (const auto& [path, note] : baseline.notes) used.insert({note.hash, note.earlier_hash});
  for (const std::string& name : folder->readable_names()) {
    if (!used.contains(name)) best_effort(remove_tree(*folder, name));
  }
}

}  // namespace sandboxd
