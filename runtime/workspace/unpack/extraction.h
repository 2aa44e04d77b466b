#pragma once

#include <set>

#include "base/folder.h"
#include "workspace/protocol/progress.h"

namespace sandboxd {

class ArchiveReader;

// Unpacks tar archives, compressed or not, into one folder. Links are resolved as if that folder
// were the root, so nothing lands outside it. Devices, setuid bits and owners are left out.
class Extraction {
 public:
  Extraction(Folder root, std::uint64_t most_bytes, Progress progress = {})
      : root_(std::move(root)), most_bytes_(most_bytes), progress_(progress) {}

  // In a layer, a whiteout removes what earlier layers have.
  Result<> unpack(const Fd& archive, bool is_layer);
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  Result<> take_entry(ArchiveReader& reader, bool is_layer);
  Result<> create(ArchiveReader& reader, const Folder& parent, const std::string& name);
  Result<> white_out(const Folder& parent, const std::string& folder, const std::string& name);
  Result<> drop_earlier_layers(const Folder& parent, const std::string& path, int depth);
  Result<Folder> folder_at(const std::string& path);
  Result<> count(std::uint64_t bytes);

  Folder root_;
  std::uint64_t most_bytes_;
  Progress progress_;
  std::uint64_t bytes_ = 0;
  std::set<std::string> in_this_layer_;
};

// Resolves links as if `root` were the root.
Result<Fd> open_in_root(const Folder& root, const std::string& path, int flags);
// The SHA-256 of a file's decompressed content, in hexadecimal. It rewinds the file.
Result<std::string> decompressed_sha256(const Fd& file, std::uint64_t most_bytes);

}  // namespace sandboxd
