#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/error.h"

namespace sandboxd {

struct HttpField {
  std::string name;
  std::string value;

  // `other` is in lower case.
  [[nodiscard]] bool is(std::string_view other) const;
};

// The head of a request or of a response.
struct HttpHead {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  bool is_http_1_1 = true;
  std::vector<HttpField> fields;
  bool keeps_alive = false;
  bool is_chunked = false;
  // The body lasts until the connection ends.
  bool ends_with_connection = false;

  [[nodiscard]] std::size_t count(std::string_view name) const;
  // The values of all fields of that name, as one list.
  [[nodiscard]] std::string value(std::string_view name) const;
  void erase(std::string_view name);
  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
  // As it is sent.
  [[nodiscard]] std::string text() const;
};

// Reads one HTTP/1 message, piece by piece. Trailers and chunk extensions are dropped.
class HttpReader {
 public:
  enum class Kind : std::uint8_t { request, response, response_to_head };

  explicit HttpReader(Kind kind);
  HttpReader(HttpReader&&) noexcept;
  HttpReader& operator=(HttpReader&&) noexcept;
  ~HttpReader();

  // Reads the head, or at most `most` bytes of the body, which it gives. It removes from `input`
  // what it has read, which is nothing if it needs more.
  Result<std::string_view> read(std::string_view& input, std::size_t most = SIZE_MAX);
  [[nodiscard]] bool has_head() const;
  [[nodiscard]] bool is_done() const;
  // What has been read of it so far.
  [[nodiscard]] HttpHead& head();

  class Parser;

 private:
  std::unique_ptr<Parser> parser_;
};

}  // namespace sandboxd
