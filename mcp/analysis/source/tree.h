// The files under analysis. Every path is relative to the project's top folder.
#pragma once

#include <span>

#include "mcp/analysis/source/scanner.h"

namespace sandboxd::analysis {

using Warnings = std::vector<std::string>;

// A file's size and times. If they are unchanged, the content is taken to be unchanged.
struct Stamp {
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;
  bool operator==(const Stamp&) const = default;
};

// The result of scanning a file.
struct Content {
  // Null if the language is unknown or the file is binary.
  const Language* language = nullptr;
  SourceFacts facts;
  // The bytes of a manifest.
  std::string manifest;
  // One line per symbol. Unset until Ctags has run on the file: see symbols.h.
  std::optional<std::string> symbols;
  // The cache already holds all of the fields above.
  bool is_saved = false;
};

struct File {
  std::string path;
  // Empty if the file's name shows that it will never be read.
  Stamp stamp;
  bool executable = false;
  // Index into Tree::folders.
  std::size_t folder = 0;
  std::optional<Content> content;

  [[nodiscard]] std::string_view name() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
  }
  [[nodiscard]] const Language* language() const { return content ? content->language : nullptr; }
  [[nodiscard]] bool is_program() const { return language() != nullptr && language()->is_program; }
};

struct Subtree {
  std::string path;
  // The top folder is its own parent.
  std::size_t parent = 0;
  // Indexes into Tree::files. The folder's own files come first, then those of its subfolders.
  std::size_t first_file = 0;
  std::size_t end_of_own_files = 0;
  std::size_t end_of_files = 0;
  // Index into Tree::folders. This folder's descendants follow it, and end before this index.
  std::size_t end_of_folders = 0;
};

// Both lists are in depth-first order, so that what lies beneath a folder is one range.
struct Tree {
  std::vector<File> files;
  std::vector<Subtree> folders;

  [[nodiscard]] std::span<const File> files_in(const Subtree& folder) const {
    return std::span(files).subspan(folder.first_file, folder.end_of_own_files - folder.first_file);
  }
  [[nodiscard]] std::span<const File> files_beneath(const Subtree& folder) const {
    return std::span(files).subspan(folder.first_file, folder.end_of_files - folder.first_file);
  }
};

// Whether the path is a test, by the naming conventions of the common test frameworks.
[[nodiscard]] bool is_test(std::string_view path);

}  // namespace sandboxd::analysis
