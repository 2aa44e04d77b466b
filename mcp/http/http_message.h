#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace sandboxd::mcp {

struct HttpHeaders {
  std::vector<std::pair<std::string, std::string>> fields;

  // `name` is in lower case. Repeated fields are joined by commas, so none can hide behind another.
  [[nodiscard]] std::string get(std::string_view name) const {
    std::vector<std::string_view> values;
    for (const auto& [key, value] : fields) {
      if (lowercase(key) == name) values.push_back(value);
    }
    return join(values, name == "cookie" ? "; " : ", ");
  }
  void add(std::string name, std::string value) {
    fields.emplace_back(std::move(name), std::move(value));
  }
  void remove(std::string_view name) {
    std::erase_if(fields, [&](const auto& field) { return lowercase(field.first) == name; });
  }
};

struct HttpRequest {
  std::string method;
  std::string target;
  HttpHeaders headers;
  std::string body;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
};

struct HttpResponse {
  unsigned status = 200;
  HttpHeaders headers;
  std::string body;
};

}  // namespace sandboxd::mcp
