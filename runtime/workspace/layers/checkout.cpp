#include "workspace/layers/checkout.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestPackedRefs = 256 * kMiB;
constexpr std::chrono::seconds kLongestCommit{2};
constexpr std::array kRebaseFolders{"rebase-merge", "rebase-apply"};

std::optional<struct stat> status_beneath(const Folder& top, const std::string& path) {
  const auto folder = top.open_folder(parent_of(path));
  return folder ? folder->status(name_of(path)) : std::nullopt;
}

// `git commit -a` moves the branch first, and then puts the locked index in place.
bool is_in_mid_commit(const Folder& top, const CheckoutPlace& place, const std::string& moved) {
  const auto ref = status_beneath(top, moved);
  const auto lock = status_beneath(top, place.own_file("index.lock"));
  return ref && lock && nanoseconds_of(ref->st_ctim) >= nanoseconds_of(lock->st_ctim) &&
         std::chrono::nanoseconds(unix_nanoseconds() - nanoseconds_of(ref->st_ctim)) <
             kLongestCommit;
}

Result<> copy_branch(const Folder& top, const CheckoutPlace& place, const std::string& branch,
                     const Folder& into) {
  const std::string path = join_path(place.git_folder, branch);
  std::string id = top.read(path).value_or("");
  if (id.empty()) {
    const auto packed =
        top.open_file(join_path(place.git_folder, "packed-refs"), O_RDONLY | O_NONBLOCK);
    if (packed) id = packed_id(TRY(read_all(packed->get(), kLargestPackedRefs)), branch);
  }
  const Folder folder = TRY(mirror_folder(top, into, parent_of(path)));
  return id.empty() ? make_whiteout(folder, name_of(path))
                    : folder.write_new(name_of(path), cat(trim(id), '\n'), 0644);
}

// False if the host is halfway through a commit.
Result<bool> copy_parts(const Folder& top, const CheckoutPlace& place, const Folder& into) {
  const Folder own = TRY(top.open_folder(place.own_file("")));
  const Folder copy = TRY(mirror_folder(top, into, place.own_file("")));
  const auto copy_one = [&](const std::string& name) {
    const auto status = own.status(name);
    return status ? copy_entry(own, name, *status, copy, name) : make_whiteout(copy, name);
  };
  TRY(copy_one("HEAD"));
  const std::string branch = branch_of(copy.read("HEAD").value_or(""));
  // A reftable repository has no such folder.
  if (!branch.empty() && top.open_folder(join_path(place.git_folder, "refs/heads")))
    TRY(copy_branch(top, place, branch, into));
  if (is_in_mid_commit(
          top, place,
          branch.empty() ? place.own_file("HEAD") : join_path(place.git_folder, branch)))
    return false;
  TRY(copy_one("index"));
  for (const char* name : kMergeHeads) TRY(copy_one(name));
  for (const char* name : kRebaseFolders) {
    if (!own.status(name)) TRY(make_whiteout(copy, name));
  }
  // The host's lock is on the host's index.
  TRY(make_whiteout(copy, "index.lock"));
  return true;
}

}  // namespace

std::string CheckoutPlace::own_file(std::string_view name) const {
  return join_path(join_path(git_folder, own_folder), name);
}

std::string branch_of(std::string_view head) {
  constexpr std::string_view kSymbolic = "ref: ";
  constexpr std::size_t kLongest = 1024;
  const std::string ref(trim(head.substr(std::min(head.size(), kSymbolic.size()))));
  const bool is_branch = head.starts_with(kSymbolic) && ref.starts_with("refs/heads/") &&
                         ref.size() < kLongest && !ref.contains('\0') &&
                         absolute_path(ref, "/") == "/" + ref;
  return is_branch ? ref : "";
}

std::string packed_id(std::string_view packed_refs, std::string_view ref) {
  const std::size_t end = packed_refs.find(cat(' ', ref, '\n'));
  if (end == std::string_view::npos) return "";
  const std::size_t start = packed_refs.rfind('\n', end) + 1;
  return std::string(packed_refs.substr(start, end - start));
}

std::string version_of_file(const Folder& folder, const std::string& name) {
  const auto status = folder.status(name);
  if (!status) return "";
  return cat(name, ' ', status->st_ino, ' ', status->st_size, ' ', nanoseconds_of(status->st_ctim),
             '\n');
}

std::string version_of_checkout(const Folder& top, const CheckoutPlace& place) {
  const auto own = top.open_folder(place.own_file(""));
  std::string version = own ? own->read("HEAD").value_or("") : "";
  if (version.empty()) return "";
  if (const std::string branch = branch_of(version); !branch.empty()) {
    const auto loose = top.read(join_path(place.git_folder, branch));
    version += loose ? *loose
                     : version_of_file(top.open_folder(place.git_folder).value_or(Folder()),
                                       "packed-refs");
  }
  for (const char* name : kMergeHeads) version += version_of_file(*own, name);
  for (const char* name : kRebaseFolders) version += own->status(name) ? name : "";
  return version + version_of_file(*own, "index");
}

Result<std::string> copy_checkout(const Folder& top, const CheckoutPlace& place,
                                  const Folder& into) {
  for (const Clock::time_point deadline = Clock::now() + (2 * kLongestCommit);;) {
    std::string version = version_of_checkout(top, place);
    const auto copied = copy_parts(top, place, into);
    if (version == version_of_checkout(top, place) && TRY(copied)) return version;
    if (Clock::now() > deadline)
      return fail(ErrorKind::conflict, "git on the host keeps changing them", "try again");
    for (const std::string& name : TRY(into.names())) TRY(remove_tree(into, name));
    std::this_thread::sleep_for(Millis(1));
  }
}

}  // namespace sandboxd
