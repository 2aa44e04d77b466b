#pragma once

#include <memory>

#include "base/error.h"

struct z_stream_s;

namespace sandboxd {

// Decodes a body in the content coding gzip or deflate, piece by piece.
class Decompressor {
 public:
  // A piece can grow a thousand times, so feed it no more than this at once.
  static constexpr std::size_t kLargestPiece = 1024;

  Decompressor();

  Result<std::string> feed(std::string_view bytes);
  // False in the middle of a compressed stream.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  bool is_complete_ = true;
};

}  // namespace sandboxd
