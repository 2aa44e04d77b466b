#pragma once

#include <fcntl.h>

#include <cstdio>
#include <random>

#include "tests/unit/support.h"

namespace sandboxd {

// Seeded edits of a small tree. Many of them fail, as when a folder is missing, which is fine.
class RandomEdits {
 public:
  explicit RandomEdits(unsigned seed) : random_(seed) {}

  void make_one(const std::string& top) {
    const std::string path = some_path(top);
    switch (random_() % 8) {
      case 0: return best_effort(remove_tree(path));
      case 1:
      case 2: return best_effort(Folder::create(path));
      case 3: return best_effort(rename(path.c_str(), some_path(top).c_str()));
      case 4: return best_effort(chmod(path.c_str(), 0700 | (random_() % 8)));
      default:
        if (const auto file = open_file(path, O_WRONLY | O_CREAT | O_APPEND))
          must(write_all(file->get(), cat(random_() % 2)));
    }
  }

 private:
  std::string some_path(std::string path) {
    for (auto depth = random_() % 3; depth < 3; ++depth) path += cat('/', random_() % 3);
    return path;
  }

  std::minstd_rand random_;
};

}  // namespace sandboxd
