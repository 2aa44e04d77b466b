#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "mcp/e2b/files/multipart.h"
#include "mcp/e2b/requests.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {
namespace {

// What a form holds, and then whether it was whole. It is fed in pieces of this size.
std::vector<std::string> read_form(std::string_view type, std::string_view body,
                                   std::size_t piece) {
  std::vector<std::string> seen;
  const auto begin = [&](const std::string& name) {
    seen.insert(seen.end(), {name, ""});
    return Result<>();
  };
  const auto add = [&](std::string_view bytes) {
    seen.back() += bytes;
    return Result<>();
  };
  auto form = e2b::files::MultipartReader::for_type(type, {begin, add, [] { return Result<>(); }});
  for (std::size_t done = 0; form && done < body.size(); done += piece) {
    if (!form->feed(body.substr(done, piece))) return {};
  }
  seen.emplace_back(form && form->is_complete() ? "whole" : "cut");
  return seen;
}

// The messages of a Connect stream up to its first fault, as JSON.
std::string read_frames(std::string_view bytes, std::size_t piece) {
  std::string seen;
  e2b::FrameReader frames;
  for (std::size_t done = 0; done < bytes.size(); done += piece) {
    frames.feed(bytes.substr(done, piece));
    auto message = frames.next();
    for (; message && *message; message = frames.next()) {
      best_effort(e2b::variables_in(**message, "envs"));
      best_effort(e2b::number_in(**message, "pid", 0, 9));
      seen += dump_json(**message);
    }
    if (!message) break;
  }
  return seen;
}

}  // namespace

// The first line is the content type. How the bytes arrive must make no difference.
void e2b_form(std::string_view bytes) {
  const std::string_view type = bytes.substr(0, bytes.find('\n'));
  const std::string_view body = bytes.substr(std::min(type.size() + 1, bytes.size()));
  require(read_form(type, body, 1) == read_form(type, body, body.size()));
}

void e2b_request(std::string_view bytes) {
  require(read_frames(bytes, 1) == read_frames(bytes, bytes.size()));
  best_effort(e2b::Query::parse(e2b::Query::of({.target = std::string(bytes)})["metadata"]));
}

}  // namespace sandboxd::fuzz
