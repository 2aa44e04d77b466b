#include "compression/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/units.h"

namespace sandboxd {

Decompressor::Decompressor()
    : stream_(new z_stream{}, [](z_stream* stream) {
        inflateEnd(stream);
        delete stream;
      }) {
  constexpr int kGzipOrZlib = MAX_WBITS + 32;
  // After a failure here, inflate fails too.
  inflateInit2(stream_.get(), kGzipOrZlib);
}

Result<std::string> Decompressor::feed(std::string_view bytes) {
  std::string plain;
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  for (bool has_more = !bytes.empty(); has_more;) {
    std::array<char, 16 * kKiB> piece;  // NOLINT(*-member-init): inflate fills it
    stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_->avail_out = piece.size();
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      return invalid("its compressed body is damaged");
    plain.append(piece.data(), piece.size() - stream_->avail_out);
    is_complete_ = status == Z_STREAM_END;
    has_more = stream_->avail_in > 0 || (stream_->avail_out == 0 && !is_complete_);
    // A gzip body may have several members.
    if (is_complete_) inflateReset(stream_.get());
  }
  return plain;
}

}  // namespace sandboxd
