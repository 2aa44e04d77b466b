#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"

namespace sandboxd {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().describe());
  return *std::move(result);
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(it succeeded)" : result.error().describe();
}

class TestFolder {
 public:
  TestFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  TestFolder(const TestFolder&) = delete;
  TestFolder& operator=(const TestFolder&) = delete;
  ~TestFolder() { best_effort(remove_tree(path_)); }

  [[nodiscard]] std::string path(std::string_view name = "") const {
    return join_path(path_, name);
  }
  void write(std::string_view name, std::string_view content) const {
    must(Folder::create(parent_of(path(name))));
    must(replace_file(path(name), content, Durability::survives_crash));
  }

 private:
  std::string path_ = "/tmp/sandboxd-unit-XXXXXX";
};

}  // namespace sandboxd
