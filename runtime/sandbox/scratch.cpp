#include "sandbox/scratch.h"

#include <sys/stat.h>

#include <cstdio>

#include "base/folder.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "base/units.h"

namespace sandboxd {
namespace {

Result<> empty_for_reuse(const std::string& path) {
  const Folder top = TRY(Folder::open(path));
  for (const std::string& name : TRY(top.names())) {
    if (!name.starts_with(Scratch::kWorkPrefix)) {
      TRY(remove_tree(top, name));
      continue;
    }
    const Folder work = TRY(top.open_folder(name));
    for (const std::string& inner : TRY(work.names())) TRY(remove_tree(work, inner));
  }
  return {};
}

}  // namespace

Scratch::~Scratch() {
  for (const std::string& spare : spares_) best_effort(remove_tree(spare));
}

Result<std::vector<std::string>> Scratch::set_aside_leftovers() {
  const Folder folder = TRY(Folder::create(path_));
  folder.spread_children();
  std::vector<std::string> leftovers;
  for (const std::string& name : TRY(folder.names())) {
    // Renamed, since this daemon will use the same names.
    std::string old = cat(new_path(), "-old-", unix_milliseconds());
    if (rename(join_path(path_, name).c_str(), old.c_str()) == 0)
      leftovers.push_back(std::move(old));
  }
  return leftovers;
}

std::string Scratch::new_path() {
  const std::scoped_lock lock(mutex_);
  return cat(path_, '/', next_++);
}

Result<std::string> Scratch::take() {
  if (const std::scoped_lock lock(mutex_); !spares_.empty()) {
    std::string spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }
  std::string folder = new_path();
  TRY(check(mkdir(folder.c_str(), 0700), "create ", folder));
  return folder;
}

Result<> Scratch::give_back(const std::string& folder) {
  if (empty_for_reuse(folder)) {
    const std::scoped_lock lock(mutex_);
    if (spares_.size() < most_spares_) {
      spares_.push_back(folder);
      return {};
    }
  }
  return remove_tree(folder);
}

}  // namespace sandboxd
