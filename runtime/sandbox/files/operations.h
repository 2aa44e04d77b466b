#pragma once

#include "base/encoding.h"
#include "base/error.h"
#include "ipc/file_messages.h"

namespace sandboxd {

// The size limit of one result, which keeps it within what MCP clients accept.
inline constexpr std::size_t kResultBudget = 24 * 1024UL;

Result<FileReply> read_part(const FileRequest& request);
Result<FileReply> write_whole(const FileRequest& request);
Result<FileReply> edit_all(const FileRequest& request);
Result<FileReply> search(const FileRequest& request);

// The content of a regular file.
Result<std::string> read_regular_file(const std::string& path);
// True if the first 8 KiB contain a NUL and there is no UTF-16 byte-order mark.
[[nodiscard]] bool is_binary(std::string_view bytes);
// Nothing if the bytes are binary, or cannot be decoded.
[[nodiscard]] std::optional<DecodedText> as_text(std::string_view bytes);
// Truncates UTF-8 text to at most `size` bytes, at a character boundary.
[[nodiscard]] std::string_view clip(std::string_view text, std::size_t size);

}  // namespace sandboxd
