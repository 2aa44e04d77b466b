#include "mcp/e2b/files/multipart.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/units.h"

namespace sandboxd::e2b::files {
namespace {

constexpr std::size_t kLongestHeaders = 32 * kKiB;
constexpr std::size_t kLongestBoundary = 70;

// Takes a value from the start of `text`. Browsers send a backslash as it is, and other clients
// double it.
std::string take_value(std::string_view& text) {
  std::string value;
  if (!text.starts_with('"')) return std::string(trim(text.substr(0, text.find(';'))));
  for (text.remove_prefix(1); !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text.starts_with(R"(\\)") || (text.starts_with(R"(\")") && text.size() > 2))
      text.remove_prefix(1);
    value += text[0];
  }
  return value;
}

// The parameters that follow a header's value, by their names in lower case.
std::map<std::string, std::string> parameters_of(std::string_view text) {
  std::map<std::string, std::string> parameters;
  for (std::size_t start = 0; (start = text.find(';')) != std::string_view::npos;) {
    const std::size_t sign = text.find('=', start);
    if (sign == std::string_view::npos) break;
    std::string name = lowercase(trim(text.substr(start + 1, sign - start - 1)));
    text.remove_prefix(sign + 1);
    parameters.emplace(std::move(name), take_value(text));
  }
  return parameters;
}

}  // namespace

Result<MultipartReader> MultipartReader::for_type(std::string_view content_type,
                                                  Receiver receiver) {
  const std::string boundary = parameters_of(content_type)["boundary"];
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    return invalid("the form has no usable boundary");
  MultipartReader reader;
  reader.receiver_ = std::move(receiver);
  reader.delimiter_ = "\r\n--" + boundary;
  return reader;
}

Result<> MultipartReader::feed(std::string_view bytes) {
  if (!is_complete()) unread_ += bytes;
  for (bool goes_on = true; goes_on && !is_complete();)
    goes_on = TRY(state_ == State::content ? read_content() : read_headers());
  return {};
}

Result<bool> MultipartReader::read_content() {
  const std::size_t end = unread_.find(delimiter_);
  // The last few bytes may be the start of a delimiter.
  const std::size_t size =
      std::min(end, unread_.size() - std::min(unread_.size(), delimiter_.size()));
  if (is_in_file_ && size > 0) TRY(receiver_.add(std::string_view(unread_).substr(0, size)));
  unread_.erase(0, size);
  if (end == std::string::npos) return false;
  unread_.erase(0, delimiter_.size());
  if (std::exchange(is_in_file_, false)) TRY(receiver_.end());
  state_ = State::headers;
  return true;
}

Result<bool> MultipartReader::read_headers() {
  if (unread_.starts_with("--")) {
    state_ = State::epilogue;
    return true;
  }
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  const std::size_t end = unread_.find(kBlankLine);
  if (std::min(end, unread_.size()) > kLongestHeaders)
    return invalid("a part of the form has too long a header");
  if (end == std::string::npos) return false;
  for (const std::string_view line : split(std::string_view(unread_).substr(0, end), '\n')) {
    if (is_in_file_ || !lowercase(line).starts_with("content-disposition:")) continue;
    auto parameters = parameters_of(trim(line));
    if (parameters["name"] != "file") continue;
    std::string& name = parameters["filename"];
    // These three cannot stand in a header as they are.
    for (const auto& [escape, letter] : {std::pair("%22", "\""), {"%0A", "\n"}, {"%0D", "\r"}})
      replace_all(name, escape, letter);
    TRY(receiver_.begin(name));
    is_in_file_ = true;
  }
  unread_.erase(0, end + kBlankLine.size());
  state_ = State::content;
  return true;
}

}  // namespace sandboxd::e2b::files
