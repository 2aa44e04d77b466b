// The files under analysis. Every path is relative to the project's top folder.
#pragma once

#include <span>

#include "mcp/analysis/scanner.h"

namespace sandboxd::analysis {

using Warnings = std::vector<std::string>;

// While this stays the same, so does a file's content.
struct Stamp {
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;
  bool operator==(const Stamp&) const = default;
};

// What reading a file told.
struct Content {
  // Null for a binary file too.
  const Language* language = nullptr;
  SourceFacts facts;
  // The bytes of a manifest.
  std::string manifest;
  // A line for each, once Ctags has been asked: see symbols.h.
  std::optional<std::string> symbols;
  // The cache has all of the above.
  bool is_saved = false;
};

struct File {
  std::string path;
  // Empty for a file whose name rules out that it is read.
  Stamp stamp;
  bool executable = false;
  // Into Tree::folders.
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
  // The top is its own parent.
  std::size_t parent = 0;
  // Into Tree::files: the folder's own files, and then all those further down.
  std::size_t first_file = 0;
  std::size_t end_of_own_files = 0;
  std::size_t end_of_files = 0;
  // Into Tree::folders: those beneath this one follow it, up to here.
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

// By the naming conventions of the common test frameworks.
[[nodiscard]] bool is_test(std::string_view path);

}  // namespace sandboxd::analysis
