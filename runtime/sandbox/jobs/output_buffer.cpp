#include "sandbox/jobs/output_buffer.h"

#include <algorithm>
#include <bit>

namespace sandboxd {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

std::size_t unfinished_character_length(std::string_view text) {
  for (std::size_t length = 1; length <= std::min<std::size_t>(3, text.size()); ++length) {
    const auto byte = static_cast<unsigned char>(text[text.size() - length]);
    if (!is_continuation(static_cast<char>(byte))) {
      return std::cmp_greater(std::countl_one(byte), length) ? length : 0;
    }
  }
  return 0;
}

std::size_t size_as_json(const OutputExcerpt& excerpt) {
  std::size_t size = 0;
  for (const char letter : to_valid_utf8(excerpt.head + excerpt.tail)) {
    if (std::string_view("\n\r\t\"\\").contains(letter)) {
      size += 2;
    } else {
      size += static_cast<unsigned char>(letter) < 0x20 ? 6 : 1;
    }
  }
  return size;
}

}  // namespace

Output excerpt_of(const OutputBuffer& output, const OutputBuffer& errors,
                  const JobRequest& request) {
  // The smallest has room for a whole character of each stream, and the largest fits in a frame.
  constexpr std::uint64_t kSmallestBudget = 16;
  constexpr std::uint64_t kLargestBudget = kMiB;
  const bool in_order = request.action == JobAction::output || request.action == JobAction::follow;
  const auto read = in_order ? &OutputBuffer::page : &OutputBuffer::ends;
  for (std::size_t budget = std::clamp(request.excerpt.bytes, kSmallestBudget, kLargestBudget);;
       budget /= 2) {
    // Each stream gets half, and whatever the other does not need.
    const auto left_by = [&](const OutputBuffer& other, std::uint64_t cursor) {
      return budget -
             std::min<std::uint64_t>(other.total() - std::min(other.total(), cursor), budget / 2);
    };
    Output both{(output.*read)(request.stdout_cursor, left_by(errors, request.stderr_cursor)),
                (errors.*read)(request.stderr_cursor, left_by(output, request.stdout_cursor))};
    if (budget < 2 * kSmallestBudget ||
        size_as_json(both.standard_output) + size_as_json(both.standard_error) <=
            request.excerpt.escaped_bytes)
      return both;
  }
}

void OutputBuffer::append(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view for_head = bytes.substr(0, kept_ - head_.size());
  head_ += for_head;
  tail_ += bytes.substr(for_head.size());
  // Trimmed in bulk, so that the cost for each byte stays constant.
  if (tail_.size() > 2 * kept_) tail_.erase(0, tail_.size() - kept_);
}

std::string OutputBuffer::read(std::uint64_t begin, std::size_t size) const {
  std::string bytes = begin < head_.size() ? head_.substr(begin, size) : "";
  begin += bytes.size();
  if (begin >= tail_start()) bytes += tail_.substr(begin - tail_start(), size - bytes.size());
  return bytes;
}

OutputExcerpt OutputBuffer::page(std::uint64_t cursor, std::size_t budget) const {
  cursor = std::min(cursor, total_);
  const std::uint64_t begin = cursor >= head_.size() ? std::max(cursor, tail_start()) : cursor;
  std::string bytes = read(begin, budget);
  const std::uint64_t end = begin + bytes.size();
  const bool more_follows = end == total_ ? !closed_ : end != head_.size() || tail_start() == end;
  if (more_follows) bytes.resize(bytes.size() - unfinished_character_length(bytes));
  OutputExcerpt excerpt{.omitted = begin - cursor, .cursor = begin + bytes.size(), .total = total_};
  (begin == cursor ? excerpt.head : excerpt.tail) = std::move(bytes);
  return excerpt;
}

OutputExcerpt OutputBuffer::ends(std::uint64_t cursor, std::size_t budget) const {
  cursor = std::min(cursor, total_);
  if (total_ - cursor <= budget) return page(cursor, budget);
  OutputExcerpt excerpt = page(total_ - (budget / 2), budget / 2);
  const std::string_view last = excerpt.head;
  std::size_t partial = 0;
  while (partial < std::min<std::size_t>(3, last.size()) && is_continuation(last[partial]))
    ++partial;
  excerpt.tail = last.substr(partial);
  excerpt.head = page(cursor, budget / 2).head;
  excerpt.omitted = excerpt.cursor - cursor - excerpt.head.size() - excerpt.tail.size();
  return excerpt;
}

}  // namespace sandboxd
