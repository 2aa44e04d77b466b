// JSON files that people write: policies, seccomp profiles and the configuration. Comments,
// trailing commas, a byte-order mark and UTF-16 are accepted. Duplicate keys are not. Every value
// knows its place, so that errors read `file:line:column: message`.
#pragma once

#include <initializer_list>
#include <memory>

#include "base/error.h"

namespace sandboxd {

struct DocumentText {
  std::string name;
  std::string utf8;
};

struct Node {
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  Type type = Type::null;
  // The content of a string, or the spelling of another scalar.
  std::string text;
  // The name of this member in its object.
  std::string key;
  std::vector<Node> children;
  // Offsets into the document's text.
  std::size_t key_begin = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::shared_ptr<const DocumentText> document;

  // The member with this key, unless it is absent or null.
  [[nodiscard]] const Node* find(std::string_view name) const;

  // "file:line:column"
  [[nodiscard]] std::string place() const;
  [[nodiscard]] Failure error(std::string_view message, std::string remedy = {}) const;
  template <class T>
  [[nodiscard]] Result<T> locate(Result<T> result) const {
    if (!result) return error(result.error().message, result.error().remedy);
    return result;
  }

  // Checks that this is an object with no key but these.
  [[nodiscard]] Result<> expect_keys(std::span<const std::string_view> known) const;
  [[nodiscard]] Result<> expect_keys(std::initializer_list<std::string_view> known) const {
    return expect_keys(std::span(known.begin(), known.size()));
  }
  [[nodiscard]] Result<> expect(Type wanted) const;
  [[nodiscard]] Result<std::string> string() const;
  [[nodiscard]] Result<bool> boolean() const;
  // A string or a number, as text.
  [[nodiscard]] Result<std::string> scalar() const;
  [[nodiscard]] Result<std::uint64_t> unsigned_number() const;
  // The elements of the array under `name`, or none if it is absent.
  [[nodiscard]] Result<std::span<const Node>> list(std::string_view name) const;
  // The same, for an object.
  [[nodiscard]] Result<std::span<const Node>> members(std::string_view name) const;
  [[nodiscard]] Result<std::vector<std::string>> strings(std::string_view name) const;
};

Result<Node> parse_document(std::string name, std::string_view bytes);

}  // namespace sandboxd
