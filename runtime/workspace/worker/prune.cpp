#include "workspace/worker/prune.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "workspace/layers/baseline.h"
#include "workspace/worker/diff/tree.h"
#include "workspace/worker/upper_whiteout.h"

namespace sandboxd {
namespace {

// Replaces a folder's opaque mark with an equivalent mark on each entry, so that entries can be
// pruned one by one.
Result<> make_transparent(const Folder& upper, const Tree& source) {
  for (const std::string& name : TRY(source.names())) {
    if (!upper.status(name)) {
      TRY(make_upper_whiteout(upper, name));
    } else if (const auto folder = upper.open_folder(name)) {
      TRY(make_opaque(*folder));
    }
  }
  return check(fremovexattr(upper.get(), kOpaqueAttribute), "unmark a folder");
}

struct Pruner {
  const LayerStack& stack;
  const Baseline& baseline;

  Result<> enter(const std::shared_ptr<const Folder>& upper, const Tree& source,
                 const std::string& folder, int depth) const {
    const bool in_git = cat('/', folder, '/').contains("/.git/");
    // Keep HEAD and the branch for as long as the index is kept: see workspace/checkout.h.
    if (const auto index = in_git ? upper->status("index") : std::nullopt;
        index && !are_same(Entry{upper, "index", *index}, source.find("index")).value_or(false))
      return {};
    for (const std::string& name : TRY(upper->names())) {
      const std::string path = join_path(folder, name);
      const auto status = upper->status(name);
      if (!status) continue;
      const Found ours = is_whiteout(*status) ? Found() : Entry{upper, name, *status};
      const Found theirs = source.find(name);
      const bool no_change =
          are_same(ours, theirs).value_or(false) ||
          (!in_git && baseline.is_as_noted(path, upper.get(), ours ? status : std::nullopt));
      if (is_folder(ours) && is_folder(theirs) && depth < kDeepestTree) {
        const auto inside = std::make_shared<const Folder>(TRY(upper->open_folder(name)));
        const Tree beneath = TRY(source.enter(name));
        if (is_opaque(*inside)) TRY(make_transparent(*inside, beneath));
        TRY(enter(inside, beneath, path, depth + 1));
      }
      // Keep the parents of a masked path: the mask's mount keeps them in use in the overlay.
      const bool held = std::ranges::any_of(
          stack.hidden, [&](const auto& hidden) { return is_within(hidden, path); });
      // A folder is removed only if it is empty.
      if (no_change && !held)
        unlinkat(upper->get(), name.c_str(), is_folder(ours) ? AT_REMOVEDIR : 0);
    }
    return {};
  }
};

}  // namespace

Result<> prune(const LayerStack& stack) {
  const Baseline baseline = Baseline::load(stack.folder, stack.record);
  const auto upper = std::make_shared<const Folder>(TRY(Folder::open(stack.folder.upper())));
  return Pruner{stack, baseline}.enter(upper, TRY(Tree::open(stack.lower)), "", 0);
}

}  // namespace sandboxd
