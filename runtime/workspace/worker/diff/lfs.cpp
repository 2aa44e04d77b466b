#include "workspace/worker/diff/lfs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/names.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestPointer = 1024;
constexpr std::size_t kLfsIdLength = 64;

// Returns "" if `blob` is not an LFS pointer.
std::string id_in_pointer(std::string_view blob) {
  constexpr std::string_view kKey = "\noid sha256:";
  if (blob.size() > kLargestPointer || !blob.starts_with("version ") || !blob.contains(kKey))
    return "";
  const std::string id(blob.substr(blob.find(kKey) + kKey.size(), kLfsIdLength));
  const bool is_hex = id.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hex && id.size() == kLfsIdLength ? id : "";
}

}  // namespace

Result<> copy_lfs_object(const Tip& tip, std::string_view blob) {
  const std::string id = id_in_pointer(blob);
  if (id.empty()) return {};
  const std::string place = cat("lfs/objects/", id.substr(0, 2), '/', id.substr(2, 2));
  const Folder real = TRY(Folder::open_without_links(tip.git_folder));
  const Found ours = TRY(TRY(Tree::open(tip.layers)).find_path(join_path(place, id)));
  // A pointer can be committed without its content, which is then on a server.
  if (!S_ISREG(mode_of(ours)) || real.open_file(join_path(place, id), O_PATH)) return {};
  const Folder folder = TRY(mirror_folder(real, real, place));
  const std::string draft = random_id("incoming");
  const auto copy_and_check = [&]() -> Result<> {
    const Fd copy = TRY(folder.open_file(draft, O_RDWR | O_CREAT | O_EXCL, 0644));
    TRY(copy_content(TRY(ours->folder->open_file(id, O_RDONLY | O_NONBLOCK)), copy,
                     ours->status.st_size));
    if (TRY(sha256_of(copy)) != id) return invalid("its content does not have that id");
    return check(renameat(folder.get(), draft.c_str(), folder.get(), id.c_str()), "store it");
  };
  auto outcome = in_context(copy_and_check(), "the LFS object ", id);
  if (!outcome) unlinkat(folder.get(), draft.c_str(), 0);
  return outcome;
}

}  // namespace sandboxd
