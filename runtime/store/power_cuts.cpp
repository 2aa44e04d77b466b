#include "store/power_cuts.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"

namespace sandboxd {
namespace {

std::string power_cut_mark(const WorkspaceFolder& workspace) {
  return workspace.path + "/power_cut";
}

}  // namespace

Result<> sync_bases(const BaseStore& bases, const WorkspaceRecord& record) {
  std::vector<std::string> marks;
  for (const auto* ids : {&record.bases, &record.git_bases}) {
    for (const std::string& id : *ids) marks.push_back(bases.folder_of(id) + "/synced");
  }
  std::erase_if(marks, path_exists);
  if (marks.empty()) return {};
  TRY(check(syncfs(TRY(Folder::open(parent_of(marks.front()))).get()), "sync the frozen copy"));
  // Without its mark, a copy is only synced again.
  for (const std::string& mark : marks) best_effort(open_file(mark, O_WRONLY | O_CREAT));
  return {};
}

Result<> note_power_cut(const WorkspaceFolder& workspace) {
  return replace_file(power_cut_mark(workspace), "", Durability::survives_power_cut);
}

// The mark's time, since a worker under another id cannot read the daemon's files.
std::string last_power_cut(const WorkspaceFolder& workspace) {
  struct stat status{};
  if (stat(power_cut_mark(workspace).c_str(), &status) < 0) return "";
  return cat(nanoseconds_of(status.st_mtim));
}

}  // namespace sandboxd
