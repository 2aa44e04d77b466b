#pragma once

#include <string>

#include "base/record.h"

namespace sandboxd {

// A git repository whose files lie outside the project. Its paths have no symbolic links.
struct Repository {
  // The top of the work tree: the project, or a folder above it.
  std::string top;
  // The folder with the objects and the branches.
  std::string git_folder;
  // Within that folder, the one with this work tree's HEAD and index.
  std::string own_folder;
  RECORD(Repository, top, git_folder, own_folder)
};

}  // namespace sandboxd
