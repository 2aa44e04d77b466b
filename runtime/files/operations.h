#pragma once

#include "base/error.h"
#include "wire/file_messages.h"

namespace sandboxd {

// What one result may hold, which keeps it inside what MCP clients accept.
inline constexpr std::size_t kResultBudget = 24 * 1024UL;

Result<FileReply> read_part(const FileRequest& request);
Result<FileReply> write_whole(const FileRequest& request);
Result<FileReply> edit_all(const FileRequest& request);
Result<FileReply> search(const FileRequest& request);

// The content of a regular file.
Result<std::string> read_regular_file(const std::string& path);
// It has a NUL, and no mark that says it is UTF-16.
[[nodiscard]] bool is_binary(std::string_view bytes);
// The longest start of UTF-8 text that fits.
[[nodiscard]] std::string_view clip(std::string_view text, std::size_t size);

}  // namespace sandboxd
