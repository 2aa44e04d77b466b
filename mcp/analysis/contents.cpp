#include "mcp/analysis/contents.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/process/parallel.h"
#include "mcp/analysis/manifests/manifest.h"

namespace sandboxd::analysis {
namespace {

constexpr std::uint64_t kLargestSource = 32 * kMiB;
constexpr std::uint64_t kMostBytesRead = 4 * kGiB;
// Manifests stay in memory in full, so their total size has its own limit.
constexpr std::uint64_t kMostManifestBytes = 32 * kMiB;
constexpr std::size_t kFilesInBatch = 64;

class ContentReader {
 public:
  ContentReader(const Folder& top, const Languages& languages) : top_(top), languages_(languages) {}

  // Skips a file that is not source code, a manifest or an executable.
  Result<> read(File& file) {
    const Language* language = languages_.of_file(file.name());
    const bool manifest = is_manifest(file.path);
    if (language == nullptr && !manifest) {
      if (!file.executable) return {};
      language = languages_.of_script(TRY(read_start(file, 256)));
      if (language == nullptr) {
        file.content.emplace();
        ++files_read_;
        return {};
      }
    }
    const std::uint64_t limit = manifest ? kLargestManifest : kLargestSource;
    if (file.stamp.size > limit) return invalid("it is larger than " + format_size(limit));
    if (manifest &&
        manifest_bytes_.fetch_add(file.stamp.size) + file.stamp.size > kMostManifestBytes)
      return invalid(cat("the manifests come to more than ", format_size(kMostManifestBytes)));
    if (bytes_read_.fetch_add(file.stamp.size) + file.stamp.size > kMostBytesRead)
      return invalid(cat("one analysis reads at most ", format_size(kMostBytesRead)));
    const std::string_view bytes = TRY(read_start(file, file.stamp.size));
    ++files_read_;
    file.content = language == nullptr ? Content{} : scan(*language, bytes);
    if (manifest) file.content->manifest = bytes;
    return {};
  }

  [[nodiscard]] std::size_t files_read() const { return files_read_; }

 private:
  // The returned view is valid until this thread's next call.
  [[nodiscard]] Result<std::string_view> read_start(const File& file, std::size_t size) const {
    thread_local std::string buffer;
    if (buffer.size() < size) buffer.resize(size);
    // O_NONBLOCK, because the file may have been replaced by a FIFO since the walk.
    const Fd opened = TRY(top_.open_file(file.path, O_RDONLY | O_NONBLOCK));
    std::size_t filled = 0;
    for (ssize_t count = 1; count > 0 && filled < size; filled += static_cast<std::size_t>(count)) {
      count = ::read(opened.get(), buffer.data() + filled, size - filled);
      TRY(check(count, "read"));
    }
    return std::string_view(buffer.data(), filled);
  }

  static Content scan(const Language& language, std::string_view bytes) {
    // The scanner works on any ASCII-compatible encoding, so only text with a byte-order mark is
    // decoded.
    const bool marked = !bytes.empty() && static_cast<unsigned char>(bytes[0]) >= 0xef;
    const auto decoded = marked ? decode_text(bytes) : DecodedText{};
    const std::string_view text = marked && decoded ? decoded->utf8 : bytes;
    if (text.substr(0, 8 * kKiB).contains('\0')) return {};
    return {.language = &language, .facts = scan_source(language, text)};
  }

  const Folder& top_;
  const Languages& languages_;
  std::atomic<std::uint64_t> bytes_read_ = 0;
  std::atomic<std::uint64_t> manifest_bytes_ = 0;
  std::atomic<std::size_t> files_read_ = 0;
};

}  // namespace

bool may_be_read(const Languages& languages, const File& file) {
  // A file with no extension may be a script.
  return !file.name().contains('.') || languages.of_file(file.name()) != nullptr ||
         is_manifest(file.path);
}

Result<std::size_t> fill_contents(const Folder& top, const Languages& languages, const Cache& cache,
                                  Tree& tree, Warnings& warnings) {
  ContentReader reader(top, languages);
  std::vector<Warnings> by_batch((tree.files.size() + kFilesInBatch - 1) / kFilesInBatch);
  TRY(in_parallel(by_batch.size(), [&](std::size_t batch) {
    const auto rest = std::span(tree.files).subspan(batch * kFilesInBatch);
    for (File& file : rest.first(std::min(rest.size(), kFilesInBatch))) {
      if (file.stamp == Stamp{}) continue;
      file.content = cache.find(file);
      if (file.content) continue;
      if (const auto read = reader.read(file); !read)
        by_batch[batch].push_back(cat(file.path, " was not read: ", read.error().message));
    }
    return Result<>{};
  }));
  for (Warnings& more : by_batch) std::ranges::move(more, std::back_inserter(warnings));
  return reader.files_read();
}

}  // namespace sandboxd::analysis
