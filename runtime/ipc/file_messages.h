#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ipc/common_messages.h"

namespace sandboxd {

// The file tools. sandbox-files serves them inside the sandbox, as an ordinary workload.

enum class FileOperation : std::uint8_t { read, write, edit, search, last = search };

inline constexpr std::uint64_t kMostContextLines = 20;

struct Edit {
  std::string path;
  std::string old_text;
  std::string new_text;
  RECORD(Edit, path, old_text, new_text)
};

// The reply is FileReply. Paths are absolute, or relative to the project.
struct FileRequest {
  std::string workspace_id;
  FileOperation operation = FileOperation::read;
  std::string path;
  // `offset` and `limit` count lines in a text file, bytes in other files, and matches in a search.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit;
  // The bytes to write, or the regular expression to search for.
  std::string content;
  std::string glob;
  std::vector<Edit> edits;
  // How many lines to give before and after each match.
  std::uint64_t context = 0;
  RECORD(FileRequest, workspace_id, operation, path, offset, limit, content, glob, edits, context)
};

struct Match {
  std::string path;
  std::uint64_t line = 0;
  std::string text;
  std::vector<std::string> before;
  std::vector<std::string> after;
  RECORD(Match, path, line, text, before, after)
};

struct FileReply {
  std::optional<Error> error;
  // UTF-8 if `encoding` is set, and otherwise the file's own bytes.
  std::string content;
  std::string encoding;
  // The MIME type, if the content is a whole image.
  std::string image_type;
  std::uint64_t size = 0;
  std::uint64_t lines = 0;
  std::optional<std::uint64_t> next_offset;
  std::vector<std::string> modified;
  std::vector<Match> matches;
  std::vector<std::string> warnings;
  BothChanged both_changed;
  RECORD(FileReply, error, content, encoding, image_type, size, lines, next_offset, modified,
         matches, warnings, both_changed)
};

}  // namespace sandboxd
