#pragma once

#include "base/fd.h"

namespace sandboxd::mcp {

// Splits a stream into lines, in bounded memory.
class LineReader {
 public:
  enum class Status : std::uint8_t { line, too_long, end };

  // The stream also counts as ended when nobody reads `output` any more.
  LineReader(int input, int output, std::size_t longest)
      : input_(input), output_(output), longest_(longest) {}

  // A line is reported as too long as soon as it passes the limit. The rest of it is dropped.
  Status next(std::string& line);

 private:
  bool fill();

  int input_;
  int output_;
  std::size_t longest_;
  std::string buffer_;
  std::size_t searched_ = 0;
  bool skipping_ = false;
  bool ended_ = false;
};

}  // namespace sandboxd::mcp
