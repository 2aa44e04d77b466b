#include "mcp/analysis/cache.h"

#include <algorithm>

#include "base/path.h"
#include "base/version.h"

namespace sandboxd::analysis {
namespace {

// Increase this when the record layout or the scanner's output changes.
constexpr int kCacheFormat = 4;

// The cache file is a sequence of parts, and later parts override earlier ones. A part is a
// checksum and a string that holds a path and a record for each file. A record is this header,
// followed by strings.
struct RecordHead {
  Stamp stamp;
  Counts counts;
  // The language's number plus one, or zero for no language.
  std::uint32_t language;
  std::uint16_t has_main;
  std::uint16_t has_symbols;
};
static_assert(std::has_unique_object_representations_v<RecordHead>);

template <class T>
void put_value(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& bytes, std::string_view text) {
  put_value(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}

// Past the end of the input, take_value returns zero and take_text an empty string.
template <class T>
T take_value(std::string_view& bytes) {
  T value{};
  if (bytes.size() >= sizeof value) bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(std::min(bytes.size(), sizeof value));
  return value;
}

std::string_view take_text(std::string_view& bytes) {
  const auto size = take_value<std::uint32_t>(bytes);
  const std::string_view text = bytes.substr(0, size <= bytes.size() ? size : 0);
  bytes.remove_prefix(text.size());
  return text;
}

std::size_t checksum_of(std::string_view records) {
  const std::hash<std::string_view> hash;
  return hash(records) ^ hash(cat(kVersion, ' ', kCacheFormat, Languages::source()));
}

// Whether the file last changed long enough ago to be cached. A second write within one tick of the
// file system's clock would not change the stamp.
bool has_settled(const Stamp& stamp, std::int64_t walk_time) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::int64_t tick = stamp.changed % kSecond == 0 ? 2 * kSecond : kSecond / 50;
  return stamp.changed < walk_time - tick;
}

void put_record(std::string& bytes, const Stamp& stamp, const Content& content) {
  put_value(bytes,
            RecordHead{.stamp = stamp,
                       .counts = content.facts.counts,
                       .language = content.language == nullptr ? 0 : content.language->number + 1,
                       .has_main = content.facts.has_main,
                       .has_symbols = content.symbols.has_value()});
  put_text(bytes, content.facts.package);
  put_text(bytes, content.facts.imports);
  put_text(bytes, content.manifest);
  put_text(bytes, content.symbols.value_or(""));
}

std::string records_of(const Tree& tree, std::int64_t walk_time, bool only_unsaved) {
  std::string bytes;
  std::string record;
  for (const File& file : tree.files) {
    if (!file.content || (only_unsaved && file.content->is_saved) ||
        !has_settled(file.stamp, walk_time))
      continue;
    record.clear();
    put_record(record, file.stamp, *file.content);
    put_text(bytes, file.path);
    put_text(bytes, record);
  }
  return bytes;
}

std::string as_part(std::string_view records) {
  std::string part;
  put_value(part, checksum_of(records));
  put_text(part, records);
  return part;
}

}  // namespace

Cache::Cache(std::string bytes, const Languages& languages)
    : bytes_(std::move(bytes)), languages_(languages) {
  constexpr std::size_t kSmallRecord = 128;
  records_.reserve(bytes_.size() / kSmallRecord);
  std::size_t largest = 0;
  for (std::string_view rest = bytes_; !rest.empty();) {
    const auto checksum = take_value<std::size_t>(rest);
    std::string_view records = take_text(rest);
    if (checksum != checksum_of(records)) return;
    if (largest == 0) largest = records.size() + (records.size() / 4);
    while (!records.empty()) {
      const std::string_view path = take_text(records);
      records_[path] = take_text(records);
    }
  }
  room_to_add_ = largest - std::min(largest, bytes_.size());
}

std::optional<Content> Cache::find(const File& file) const {
  const auto found = records_.find(file.path);
  if (found == records_.end()) return std::nullopt;
  std::string_view rest = found->second;
  const auto head = take_value<RecordHead>(rest);
  if (head.stamp != file.stamp || head.language > languages_.all().size()) return std::nullopt;
  Content content{.language = head.language == 0 ? nullptr : &languages_.all()[head.language - 1],
                  .facts = {.counts = head.counts, .has_main = head.has_main != 0},
                  .is_saved = true};
  content.facts.package = take_text(rest);
  content.facts.imports = take_text(rest);
  content.manifest = take_text(rest);
  if (head.has_symbols != 0) content.symbols = take_text(rest);
  return content;
}

Cache::Update Cache::update_for(const Tree& tree, std::int64_t walk_time) const {
  if (room_to_add_ > 0) {
    const std::string unsaved = records_of(tree, walk_time, true);
    if (unsaved.size() < room_to_add_) return {as_part(unsaved), true};
  }
  std::string bytes = records_of(tree, walk_time, false);
  if (const std::string& walked = tree.folders[0].path; !walked.empty()) {
    for (const auto& [path, old_record] : records_) {
      if (is_within(path, walked)) continue;
      put_text(bytes, path);
      put_text(bytes, old_record);
    }
  }
  return {as_part(bytes)};
}

}  // namespace sandboxd::analysis
