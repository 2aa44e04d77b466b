#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sandboxd::e2b::files {

// Reads a multipart/form-data body (RFC 7578) piece by piece, and holds little of it at a time.
class MultipartReader {
 public:
  // Only the parts that are named "file" are passed on.
  struct Receiver {
    std::function<Result<>(const std::string& file_name)> begin;
    std::function<Result<>(std::string_view bytes)> add;
    std::function<Result<>()> end;
  };

  static Result<MultipartReader> for_type(std::string_view content_type, Receiver receiver);

  Result<> feed(std::string_view bytes);
  [[nodiscard]] bool is_complete() const { return state_ == State::epilogue; }

 private:
  enum class State : std::uint8_t { content, headers, epilogue };

  // Each gives false if it needs more bytes.
  Result<bool> read_content();
  Result<bool> read_headers();

  Receiver receiver_;
  std::string delimiter_;
  // The first delimiter need not follow a line.
  std::string unread_ = "\r\n";
  State state_ = State::content;
  bool is_in_file_ = false;
};

}  // namespace sandboxd::e2b::files
