#pragma once

#include "base/fd.h"

namespace sandboxd {

// How to build a Debian image, with mmdebstrap.
struct ImageRecipe {
  std::string suite;
  std::string variant;
  std::vector<std::string> include;
  std::vector<std::string> mirrors;

  // Loads the built-in recipe if no file is given.
  static Result<ImageRecipe> load(const std::optional<std::string>& file);
  // A string that is equal for recipes that build the same image. It omits mirror credentials.
  [[nodiscard]] std::string origin() const;
  // Writes the image to `tarball`. Progress goes to stderr.
  [[nodiscard]] Result<> build(const Fd& tarball) const;
};

}  // namespace sandboxd
