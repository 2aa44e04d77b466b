#include "workspace/worker/diff/tree.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"
#include "base/tree/overlay_marks.h"

namespace sandboxd {
namespace {

// Returns the offset of the next data, so that holes common to both files are skipped.
off_t next_data(const Fd& file, off_t offset, off_t size) {
  const off_t found = lseek(file.get(), offset, SEEK_DATA);
  if (found >= 0) return found;
  return errno == ENXIO ? size : offset;
}

Result<bool> have_same_bytes(const Entry& first, const Entry& second) {
  const Fd one = TRY(first.folder->open_file(first.name, O_RDONLY | O_NONBLOCK));
  const Fd other = TRY(second.folder->open_file(second.name, O_RDONLY | O_NONBLOCK));
  const off_t size = first.status.st_size;
  constexpr std::size_t kHalf = kChunkSize / 2;
  char* const left = chunk_buffer().data();
  char* const right = left + kHalf;
  for (off_t offset = 0; offset < size;) {
    const ssize_t count = pread(one.get(), left, kHalf, offset);
    TRY(check(count, "read ", first.name));
    if (count == 0 || pread(other.get(), right, kHalf, offset) != count ||
        !std::equal(left, left + count, right))
      return false;
    offset += count;
    if (offset < size)
      offset = std::min(next_data(one, offset, size), next_data(other, offset, size));
  }
  return true;
}

}  // namespace

mode_t mode_of(const Found& entry) { return entry ? entry->status.st_mode & kComparedBits : 0; }

Result<bool> are_same(const Found& first, const Found& second) {
  if (mode_of(first) != mode_of(second)) return false;
  if (!first || first->is_folder() || id_of(first->status) == id_of(second->status)) return true;
  if (first->status.st_size != second->status.st_size) return false;
  if (S_ISREG(first->status.st_mode)) return have_same_bytes(*first, *second);
  return TRY(content_of(*first, 0)) == TRY(content_of(*second, 0));
}

Result<std::string> content_of(const Entry& entry, std::size_t limit) {
  if (S_ISLNK(entry.status.st_mode)) return entry.folder->read_link(entry.name);
  return read_all(TRY(entry.folder->open_file(entry.name, O_RDONLY | O_NONBLOCK)).get(), limit);
}

Result<Tree> Tree::open(const std::vector<std::string>& layers) {
  Tree tree;
  for (const std::string& layer : layers) TRY(tree.add(Folder::open_without_links(layer)));
  return tree;
}

// Skips an unreadable folder: if the user cannot read it, a workload could not have either.
Result<> Tree::add(Result<Folder> folder) {
  if (!folder && (folder.error().error_number == ENOENT || folder.error().error_number == EACCES))
    return {};
  auto shared = std::make_shared<const Folder>(TRY(std::move(folder)));
  const FileId id = id_of(TRY(stat_of(shared->get())));
  parts_.push_back({std::move(shared), id});
  return {};
}

Found Tree::find(const std::string& name) const {
  for (const Part& part : parts_) {
    const auto status = part.folder->status(name);
    if (!status) continue;
    if (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode) && !S_ISDIR(status->st_mode)) break;
    return Entry{part.folder, name, *status};
  }
  return std::nullopt;
}

Result<Tree> Tree::child(const std::string& name) const {
  Tree tree;
  for (const Part& part : parts_) {
    const auto status = part.folder->status(name);
    if (!status) continue;
    if (!S_ISDIR(status->st_mode)) break;
    TRY(tree.add(part.folder->open_folder(name)));
    if (!tree.parts_.empty() && is_opaque(*tree.parts_.back().folder)) break;
  }
  return tree;
}

Result<Tree> Tree::enter(std::string_view path) const {
  Tree tree = *this;
  for (const std::string_view name : split(path, '/')) tree = TRY(tree.child(std::string(name)));
  return tree;
}

Result<Found> Tree::find_path(const std::string& path) const {
  return TRY(enter(parent_of(path))).find(name_of(path));
}

std::string Tree::text_of(const std::string& path) const {
  const Found entry = find_path(path).value_or(std::nullopt);
  return S_ISREG(mode_of(entry)) ? content_of(*entry, 64 * kMiB).value_or("") : "";
}

Result<std::set<std::string>> Tree::names_apart_from(const Tree& other) const {
  std::span ours(parts_);
  std::span theirs(other.parts_);
  while (!ours.empty() && !theirs.empty() && ours.back().id == theirs.back().id) {
    ours = ours.first(ours.size() - 1);
    theirs = theirs.first(theirs.size() - 1);
  }
  std::set<std::string> found;
  for (const auto& parts : {ours, theirs}) {
    for (const Part& part : parts) {
      for (std::string& name : TRY(part.folder->names())) found.insert(std::move(name));
    }
  }
  return found;
}

}  // namespace sandboxd
