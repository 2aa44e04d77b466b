#pragma once

#include "workspace/layers/baseline.h"

namespace sandboxd {

// The content that a live workspace's changed text files had in the source, by the hash in their
// notes. A file whose base is not here cannot be merged.
class MergeBases {
 public:
  explicit MergeBases(const WorkspaceFolder& workspace) : path_(workspace.merge_bases()) {}

  // Keeps the base of each of these files that differs from it, if the source still has it.
  void keep(const Baseline& baseline, const std::vector<std::string>& paths, const Folder& upper,
            const Folder& source) const;
  // Returns the hash.
  [[nodiscard]] Result<std::string> add(std::string_view content) const;
  [[nodiscard]] std::optional<std::string> read(const std::string& hash) const;
  void remove_unused(const Baseline& baseline) const;

 private:
  std::string path_;
};

// As git decides it: by a NUL in the first 8,000 bytes.
[[nodiscard]] inline bool is_binary(std::string_view content) {
  return content.substr(0, 8000).contains('\0');
}

}  // namespace sandboxd
