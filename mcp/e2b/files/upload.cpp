// Writes the files of an upload. Each takes the place of the old one only once it is whole.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "compression/decompressor.h"
#include "mcp/e2b/files/multipart.h"
#include "mcp/e2b/files/operations.h"

namespace sandboxd::e2b::files {
namespace {

using Sink = std::function<Result<>(std::string_view)>;

class FileWriter {
 public:
  FileWriter() = default;
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter() {
    if (file_) unlink(draft_.c_str());
  }

  Json written = Json::array();

  Result<> begin(const std::string& name) {
    if (name.empty()) return invalid("the file has no path");
    path_ = TRY(path_in({{"path", name}}, "path"));
    TRY(make_folders(parent_of(path_)));
    // A link stays one, and the file that it leads to is written.
    const std::string link = link_target(path_);
    target_ =
        real_path(path_).value_or(link.empty() ? path_ : absolute_path(link, parent_of(path_)));
    struct stat old{};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
      return invalid(path_ + (S_ISDIR(old.st_mode) ? " is a folder" : " is not a regular file"));
    if (exists) TRY(check(access(target_.c_str(), W_OK), "cannot write ", path_));
    draft_ =
        join_path(parent_of(target_), cat(exists ? kDraftPrefix : kNewDraftPrefix, random_hex(4)));
    file_ = TRY(own(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE),
                    "cannot write ", path_));
    return exists ? check(fchmod(file_.get(), old.st_mode & ACCESSPERMS), "cannot write ", path_)
                  : Result<>();
  }

  Result<> add(std::string_view bytes) const {
    return in_context(write_all(file_.get(), bytes), "cannot write ", path_);
  }

  Result<> end() {
    TRY(check(std::rename(draft_.c_str(), target_.c_str()), "cannot write ", path_));
    file_.reset();
    written.push_back({{"name", name_of(path_)}, {"path", path_}, {"type", "file"}});
    return {};
  }

 private:
  std::string path_;
  std::string target_;
  std::string draft_;
  Fd file_;
};

Result<> read_exactly(void* place, std::size_t size) {
  if (std::fread(place, 1, size, stdin) == size) return {};
  return invalid("the upload was cut off", "send it again");
}

// See `framed`.
Result<> read_pieces(const Sink& sink) {
  for (std::string piece;;) {
    std::uint32_t size = 0;
    TRY(read_exactly(&size, sizeof size));
    if (size == 0) return {};
    piece.resize(size);
    TRY(read_exactly(piece.data(), size));
    TRY(sink(piece));
  }
}

Result<> read_body(const std::string& encoding, const Sink& sink) {
  if (encoding.empty() || encoding == "identity") return read_pieces(sink);
  if (encoding != "gzip") return invalid("the only content encoding is gzip");
  Decompressor decompressor;
  TRY(read_pieces([&](std::string_view piece) -> Result<> {
    for (std::size_t done = 0; done < piece.size(); done += Decompressor::kLargestPiece)
      TRY(sink(TRY(in_context(decompressor.feed(piece.substr(done, Decompressor::kLargestPiece)),
                              "the upload"))));
    return {};
  }));
  return decompressor.is_complete() ? Result<>()
                                    : invalid("the upload's compressed body is cut short");
}

}  // namespace

Result<Json> write_content(const Json& message) {
  const std::string path = text_member(message, "path");
  const std::string type = text_member(message, "type");
  const std::string encoding = lowercase(text_member(message, "encoding"));
  FileWriter writer;
  const Sink add = [&](std::string_view bytes) { return writer.add(bytes); };
  if (!lowercase(type).starts_with("multipart/form-data")) {
    TRY(writer.begin(path));
    TRY(read_body(encoding, add));
    TRY(writer.end());
    return std::move(writer.written);
  }
  const auto begin = [&](const std::string& name) -> Result<> {
    // A URL that is signed for one path must write no other.
    if (!path.empty() && !writer.written.empty())
      return invalid("an upload with a path takes one file");
    return writer.begin(path.empty() ? name : path);
  };
  MultipartReader form =
      TRY(MultipartReader::for_type(type, {begin, add, [&] { return writer.end(); }}));
  TRY(read_body(encoding, [&](std::string_view bytes) { return form.feed(bytes); }));
  if (!form.is_complete()) return invalid("the form is cut short", "send it again");
  if (writer.written.empty()) return invalid("the form has no part that is named file");
  return std::move(writer.written);
}

}  // namespace sandboxd::e2b::files
