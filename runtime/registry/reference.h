#pragma once

#include "base/error.h"

namespace sandboxd {

// Where an image is: HOST[:PORT]/REPOSITORY[:TAG][@DIGEST]. Each part is safe in a URL.
struct ImageReference {
  // HOST[:PORT]
  std::string registry;
  std::string repository;
  // "latest" if neither a tag nor a digest was given.
  std::string tag;
  // SHA-256, in hexadecimal. If it is given, the tag is not looked up.
  std::string digest;
  RECORD(ImageReference, registry, repository, tag, digest)

  static Result<ImageReference> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // A valid name for the image, such as "python-3.12".
  [[nodiscard]] std::string default_name() const;
};

}  // namespace sandboxd
