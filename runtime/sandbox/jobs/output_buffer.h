#pragma once

#include "ipc/messages.h"

namespace sandboxd {

// One stream of a job. It keeps the start and the end, and counts what falls between.
class OutputBuffer {
 public:
  explicit OutputBuffer(std::size_t kept_at_each_end = kMiB) : kept_(kept_at_each_end) {}

  void append(std::string_view bytes);
  // No more will come, so half a character at the end need not be held back.
  void close() { closed_ = true; }
  [[nodiscard]] std::uint64_t total() const { return total_; }

  // Both give at most `budget` bytes from `cursor` on, and cut between UTF-8 characters.
  // `page` gives the next bytes in order.
  [[nodiscard]] OutputExcerpt page(std::uint64_t cursor, std::size_t budget) const;
  // `ends` gives the first bytes and the last.
  [[nodiscard]] OutputExcerpt ends(std::uint64_t cursor, std::size_t budget) const;

 private:
  [[nodiscard]] std::uint64_t tail_start() const { return total_ - tail_.size(); }
  // The bytes that are kept from `begin` on, up to `size` or the first gap.
  [[nodiscard]] std::string read(std::uint64_t begin, std::size_t size) const;

  std::size_t kept_;
  std::string head_;
  std::string tail_;
  std::uint64_t total_ = 0;
  bool closed_ = false;
};

// What the request asks for of a job's two streams, within its limits.
[[nodiscard]] Output excerpt_of(const OutputBuffer& output, const OutputBuffer& errors,
                                const JobRequest& request);

}  // namespace sandboxd
