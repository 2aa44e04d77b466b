#pragma once

#include <array>

#include "base/folder.h"
#include "host/identity.h"

// A checkout is git's HEAD, the branch that HEAD names, the index, and any merge in progress. A
// commit from an index of one time onto a HEAD of another undoes what came between. So a sandbox
// does not see the host's, which change at any moment, but a copy of all of them, in a layer above
// the source.

namespace sandboxd {

// Where a checkout is, within the project's overlay or that of its outer repository.
struct CheckoutPlace {
  // kProjectLayer or kGitLayer.
  std::string layer;
  // The folder with the objects and the branches, from the overlay's top.
  std::string git_folder;
  // Within that, the one with HEAD and the index.
  std::string own_folder;
  RECORD(CheckoutPlace, layer, git_folder, own_folder)

  [[nodiscard]] std::string own_file(std::string_view name) const;
};

inline constexpr std::array kMergeHeads{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"};

// "refs/heads/NAME", or empty for a HEAD that is detached.
[[nodiscard]] std::string branch_of(std::string_view head);
// The id that a packed-refs file has for `ref`, or empty.
[[nodiscard]] std::string packed_id(std::string_view packed_refs, std::string_view ref);

// A text that changes whenever the file does. Empty if there is none.
[[nodiscard]] std::string version_of_file(const Folder& folder, const std::string& name);
// A text that changes whenever the checkout beneath `top` does. Empty if there is none.
[[nodiscard]] std::string version_of_checkout(const Folder& top, const CheckoutPlace& place);

// Copies the checkout as it is at one moment into an empty folder, and gives its version. What it
// lacks is marked as deleted, so that it stays absent when the host makes it.
Result<std::string> copy_checkout(const Folder& top, const CheckoutPlace& place,
                                  const Folder& into);

}  // namespace sandboxd
