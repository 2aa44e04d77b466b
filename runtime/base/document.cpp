#include "base/document.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/encoding.h"
#include "base/json.h"

namespace sandboxd {
namespace {

constexpr std::size_t kNone = std::string::npos;

Failure error_at(const DocumentText& document, std::size_t offset, std::string_view message,
                 std::string remedy = {}) {
  std::size_t line = 1;
  std::size_t column = 1;
  for (const char letter : std::string_view(document.utf8).substr(0, offset)) {
    if (letter == '\n') {
      ++line;
      column = 1;
    } else if ((static_cast<unsigned char>(letter) & 0xc0U) != 0x80) {
      ++column;
    }
  }
  return invalid(cat(document.name, ':', line, ':', column, ": ", message), std::move(remedy));
}

struct Span {
  std::size_t begin;
  std::size_t end;
};

// The document as strict JSON with unchanged offsets, plus the position of each token. The JSON
// library reports no positions, so its parse events are matched with `tokens` in order.
struct Prepared {
  std::string json;
  std::vector<Span> tokens;
};

std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t index = quote + 1;
  while (index < text.size() && text[index] != '"') index += text[index] == '\\' ? 2U : 1U;
  return std::min(index + 1, text.size());
}

std::size_t end_of_token(std::string_view text, std::size_t begin) {
  if (text[begin] == '"') return end_of_string(text, begin);
  if (std::string_view("[]{}").contains(text[begin])) return begin + 1;
  return std::min(text.find_first_of(" \t\r\n:,[]{}\"/", begin + 1), text.size());
}

std::size_t end_of_comment(std::string_view text, std::size_t begin) {
  if (text[begin + 1] == '/') return std::min(text.find_first_of("\r\n", begin), text.size());
  const std::size_t close = text.find("*/", begin + 2);
  return close == kNone ? kNone : close + 2;
}

Result<Prepared> prepare(const DocumentText& document) {
  const std::string_view text = document.utf8;
  if (const std::size_t nul = text.find('\0'); nul != kNone) {
    return error_at(document, nul, "there is a NUL byte", "save the file as UTF-8 text");
  }
  Prepared prepared{.json = document.utf8};
  std::size_t comma = kNone;
  for (std::size_t index = 0, end = 0; index < text.size(); index = end) {
    const char letter = text[index];
    const std::string_view pair = text.substr(index, 2);
    end = index + 1;
    if (pair == "//" || pair == "/*") {
      end = end_of_comment(text, index);
      if (end == kNone) return error_at(document, index, "this comment never ends");
      prepared.json.replace(index, end - index, end - index, ' ');
    } else if (letter == ',') {
      const char previous = prepared.tokens.empty() ? '[' : text[prepared.tokens.back().begin];
      comma = previous == '[' || previous == '{' ? kNone : index;
    } else if (!std::string_view(" \t\r\n:").contains(letter)) {
      if (comma != kNone && (letter == ']' || letter == '}')) prepared.json[comma] = ' ';
      comma = kNone;
      end = end_of_token(text, index);
      prepared.tokens.push_back({index, end});
    }
  }
  return prepared;
}

class Builder final : public Json::json_sax_t {
 public:
  Builder(std::shared_ptr<const DocumentText> document, const std::vector<Span>& tokens)
      : document_(std::move(document)), tokens_(tokens) {}

  Result<Node> take() { return std::move(outcome_); }

  bool null() override { return add(start(Node::Type::null)); }
  bool boolean(bool /*value*/) override { return add(start(Node::Type::boolean)); }
  bool number_integer(number_integer_t /*value*/) override { return number(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return number(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return number();
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool string(string_t& value) override {
    Node node = start(Node::Type::string);
    if (value.contains('\0')) return stop(node.error("a string cannot hold a NUL character"));
    node.text = std::move(value);
    return add(std::move(node));
  }
  bool start_object(std::size_t /*size*/) override { return open(Node::Type::object); }
  bool start_array(std::size_t /*size*/) override { return open(Node::Type::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_begin_ = next_token().begin;
    key_ = name;
    if (open_.back().keys.insert(name).second) return true;
    return stop(error_at(*document_, key_begin_, cat("duplicate key '", name, "'"), "keep one"));
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    std::string_view reason = error.what();
    if (const std::size_t dash = reason.find(" - "); dash != kNone) reason.remove_prefix(dash + 3);
    reason = reason.substr(0, std::min<std::size_t>(reason.find("; last read"), 200));
    return stop(error_at(*document_, position - 1, cat("invalid JSON: ", reason)));
  }

 private:
  struct Container {
    Node node;
    std::set<std::string> keys;
  };

  Span next_token() { return next_ < tokens_.size() ? tokens_[next_++] : tokens_.back(); }

  Node start(Node::Type type) {
    const auto [begin, end] = next_token();
    return {.type = type,
            .text = type == Node::Type::string ? "" : document_->utf8.substr(begin, end - begin),
            .key = std::exchange(key_, {}),
            .key_begin = key_begin_,
            .begin = begin,
            .end = end,
            .document = document_};
  }

  bool number() { return add(start(Node::Type::number)); }

  bool add(Node node) {
    if (open_.empty()) {
      outcome_ = std::move(node);
    } else {
      open_.back().node.children.push_back(std::move(node));
    }
    return true;
  }

  bool open(Node::Type type) {
    open_.push_back({.node = start(type)});
    if (open_.size() <= kDeepestJson) return true;
    return stop(open_.back().node.error(cat("nested more than ", kDeepestJson, " levels deep")));
  }

  bool close() {
    Node node = std::move(open_.back().node);
    open_.pop_back();
    node.end = next_token().end;
    return add(std::move(node));
  }

  bool stop(Failure failure) {
    outcome_ = std::move(failure);
    return false;
  }

  std::shared_ptr<const DocumentText> document_;
  const std::vector<Span>& tokens_;
  std::size_t next_ = 0;
  std::string key_;
  std::size_t key_begin_ = 0;
  std::vector<Container> open_;
  Result<Node> outcome_;
};

}  // namespace

Result<Node> parse_document(std::string name, std::string_view bytes) {
  DecodedText text = TRY(in_context(decode_text(bytes), name));
  auto document = std::make_shared<const DocumentText>(std::move(name), std::move(text.utf8));
  const Prepared prepared = TRY(prepare(*document));
  Builder builder(document, prepared.tokens);
  Json::sax_parse(prepared.json, &builder);
  return builder.take();
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() || found->type == Type::null ? nullptr : &*found;
}

std::string Node::place() const {
  std::string text = error_at(*document, begin, "", "").error().message;
  text.resize(text.rfind(':'));
  return text;
}

Failure Node::error(std::string_view message, std::string remedy) const {
  return error_at(*document, begin, key.empty() ? message : cat(key, ": ", message),
                  std::move(remedy));
}

Result<> Node::expect(Type wanted) const {
  constexpr std::array kNames{"null",     "true or false", "a number",
                              "a string", "a list",        "an object"};
  if (type == wanted) return {};
  return error(cat("expected ", kNames.at(std::to_underlying(wanted)), ", found ",
                   kNames.at(std::to_underlying(type))));
}

Result<> Node::expect_keys(std::span<const std::string_view> known) const {
  TRY(expect(Type::object));
  for (const Node& member : children) {
    if (std::ranges::find(known, member.key) != known.end()) continue;
    return error_at(*document, member.key_begin, cat("unknown key '", member.key, "'"),
                    suggest(member.key, known, "the keys here are " + join(known, ", ")));
  }
  return {};
}

Result<std::string> Node::string() const {
  TRY(expect(Type::string));
  return text;
}

Result<bool> Node::boolean() const {
  TRY(expect(Type::boolean));
  return text == "true";
}

Result<std::string> Node::scalar() const { return type == Type::number ? text : string(); }

Result<std::uint64_t> Node::unsigned_number() const {
  TRY(expect(Type::number));
  const auto number = parse_number<std::uint64_t>(text);
  if (!number) return error(cat(text, " is not a whole number from 0 to 2^64-1"));
  return *number;
}

Result<std::span<const Node>> Node::list(std::string_view name) const {
  const Node* member = find(name);
  if (member == nullptr) return {};
  TRY(member->expect(Type::array));
  return member->children;
}

Result<std::span<const Node>> Node::members(std::string_view name) const {
  const Node* object = find(name);
  if (object == nullptr) return std::span<const Node>();
  TRY(object->expect(Type::object));
  return object->children;
}

Result<std::vector<std::string>> Node::strings(std::string_view name) const {
  std::vector<std::string> values;
  for (const Node& element : TRY(list(name))) values.push_back(TRY(element.string()));
  return values;
}

}  // namespace sandboxd
