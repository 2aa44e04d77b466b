#include "workspace/layers/earlier_baseline.h"

#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"

namespace sandboxd {
namespace {

std::string earlier_baseline(const WorkspaceFolder& workspace) {
  return workspace.path + "/baseline.before-undo";
}

}  // namespace

Result<> keep_earlier_baseline(const WorkspaceFolder& workspace) {
  // An empty baseline is read as a missing one is.
  const std::string text =
      path_exists(workspace.baseline()) ? TRY(read_file(workspace.baseline(), kGiB)) : "";
  return replace_file(earlier_baseline(workspace), text, Durability::survives_crash);
}

Result<> drop_earlier_baseline(const WorkspaceFolder& workspace) {
  return remove_tree(earlier_baseline(workspace));
}

Result<> restore_earlier_baseline(const WorkspaceFolder& workspace) {
  const std::string path = earlier_baseline(workspace);
  if (!path_exists(path)) return {};
  // With no layer yet, the undo has not come as far as the baseline.
  if (!path_exists(workspace.changes())) return remove_tree(path);
  return check(rename(path.c_str(), workspace.baseline().c_str()), "restore ",
               workspace.baseline());
}

}  // namespace sandboxd
