#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

// Replaces secrets with their placeholders in what a server sends. No replacement changes a length.
class Redactor {
 public:
  // Also covers the value in base64, percent-encoded, and escaped as in JSON.
  void add(const std::string& value, const std::string& placeholder);
  void add_exact(std::string value, std::string placeholder);

  // For a text that is complete.
  [[nodiscard]] std::string redact(std::string text) const;
  // For a stream. It gives what can be passed on, and keeps an end that may start a secret.
  std::string feed(std::string_view bytes);
  std::string finish();

 private:
  struct Replacement {
    std::string value;
    std::string placeholder;
    bool is_token = false;
  };

  [[nodiscard]] std::size_t undecided_size(const Replacement& replacement) const;

  // The longest is first.
  std::vector<Replacement> replacements_;
  std::string held_;
};

}  // namespace sandboxd
