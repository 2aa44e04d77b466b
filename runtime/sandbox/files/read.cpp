#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/files.h"
#include "sandbox/files/operations.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestFile = 256 * kMiB;
// After base64 encoding, this is the largest image that the common models accept.
constexpr std::size_t kLargestImage = 3'750'000;

std::string image_type_of(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n")) return "image/png";
  if (bytes.starts_with("\xff\xd8\xff")) return "image/jpeg";
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return "image/gif";
  return bytes.starts_with("RIFF") && bytes.find("WEBP") == 8 ? "image/webp" : "";
}

void take_lines(std::string_view text, const FileRequest& request, FileReply& reply) {
  for (std::uint64_t taken = 0; !text.empty(); ++reply.lines) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    text.remove_prefix(line.size());
    if (reply.lines < request.offset || reply.next_offset) continue;
    if (taken == request.limit ||
        (taken > 0 && reply.content.size() + line.size() > kResultBudget)) {
      reply.next_offset = reply.lines;
      continue;
    }
    if (line.size() > kResultBudget) {
      reply.warnings.push_back(cat("line ", reply.lines + 1, " has ", format_size(line.size()),
                                   " and was cut; a shell command can read the rest"));
    }
    reply.content += clip(line, kResultBudget);
    ++taken;
  }
}

}  // namespace

Result<std::string> read_regular_file(const std::string& path) {
  const Fd file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  const struct stat status = TRY(stat_of(file.get()));
  if (S_ISDIR(status.st_mode))
    return invalid(path + " is a folder", "search_files lists its files");
  if (!S_ISREG(status.st_mode)) return invalid(path + " is not a regular file");
  if (std::cmp_greater(status.st_size, kLargestFile)) {
    return fail(ErrorKind::resource_limit, cat(path, " is larger than ", format_size(kLargestFile)),
                "use a shell command");
  }
  return in_context(read_all(file.get(), kLargestFile), path);
}

std::optional<DecodedText> as_text(std::string_view bytes) {
  if (is_binary(bytes)) return std::nullopt;
  auto text = decode_text(bytes);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

bool is_binary(std::string_view bytes) {
  return !bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff") &&
         bytes.substr(0, 8 * kKiB).contains('\0');
}

std::string_view clip(std::string_view text, std::size_t size) {
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80)
    --size;
  return text.substr(0, size);
}

Result<FileReply> read_part(const FileRequest& request) {
  std::string bytes = TRY(read_regular_file(request.path));
  FileReply reply{.image_type = image_type_of(bytes), .size = bytes.size()};
  if (!reply.image_type.empty()) {
    if (bytes.size() > kLargestImage) {
      return fail(ErrorKind::resource_limit,
                  cat(request.path, " is an image of over ", format_size(kLargestImage)),
                  "scale it down first");
    }
    reply.content = std::move(bytes);
  } else if (const auto text = as_text(bytes)) {
    reply.encoding = kEncodingNames.at(std::to_underlying(text->encoding));
    take_lines(text->utf8, request, reply);
  } else if (request.offset < bytes.size()) {
    reply.content = bytes.substr(
        request.offset,
        std::min<std::uint64_t>(request.limit.value_or(reply.size), kResultBudget / 4 * 3));
    if (const std::uint64_t end = request.offset + reply.content.size(); end < bytes.size())
      reply.next_offset = end;
  }
  return reply;
}

}  // namespace sandboxd
