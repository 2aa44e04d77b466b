#pragma once

#include "base/fd.h"

namespace sandboxd {

// How to build a Debian image, with mmdebstrap.
struct ImageRecipe {
  std::string suite;
  std::string variant;
  std::vector<std::string> include;
  std::vector<std::string> mirrors;

  // Without a file, the built-in one.
  static Result<ImageRecipe> load(const std::optional<std::string>& file);
  // Equal for recipes that build the same. It has no credential of a mirror's.
  [[nodiscard]] std::string origin() const;
  // Its progress goes to stderr.
  [[nodiscard]] Result<> build(const Fd& tarball) const;
};

}  // namespace sandboxd
