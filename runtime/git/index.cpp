#include "git/index.h"

#include <sodium.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/path.h"
#include "base/units.h"

namespace sandboxd {
namespace {

constexpr std::size_t kStatDataSize = 40;
constexpr std::size_t kModeOffset = 24;
constexpr std::uint32_t kNameLengthBits = 0x0fff;
constexpr std::uint32_t kStageBits = 0x3000;
constexpr std::uint32_t kHasExtendedFlags = 0x4000;
constexpr std::uint32_t kIntentToAdd = 0x2000;
constexpr std::uint32_t kSkipWorktree = 0x4000;
// Version 4 compresses paths, so a small file can expand to very long ones.
constexpr std::size_t kMostIndexPathBytes = 512 * kMiB;

Failure damaged_index() { return invalid("git's index is damaged"); }

std::size_t take_varint(ByteReader& reader) {
  std::uint32_t byte = reader.number(1);
  std::size_t value = byte & 0x7fU;
  while ((byte & 0x80U) != 0 && value < kMostIndexPathBytes) {
    byte = reader.number(1);
    value = ((value + 1) << 7U) | (byte & 0x7fU);
  }
  return value;
}

Result<GitIndex::Entry> take_entry(ByteReader& reader, std::uint32_t version, std::size_t id_size,
                                   std::string_view previous_path) {
  const std::size_t start = reader.rest().size();
  GitIndex::Entry entry{.stat_data = std::string(reader.take(kStatDataSize))};
  entry.id = reader.take(id_size);
  const std::uint32_t flags = reader.number(2);
  if ((flags & kHasExtendedFlags) != 0) entry.extended_flags = reader.number(2);
  if (version == 4) {
    const std::size_t dropped = take_varint(reader);
    if (dropped > previous_path.size()) return damaged_index();
    entry.path = previous_path.substr(0, previous_path.size() - dropped);
  }
  entry.path += reader.take(reader.rest().find('\0'));
  reader.take(version == 4 ? 1 : 8 - ((start - reader.rest().size()) % 8));
  if (!reader.ok() ||
      std::min<std::size_t>(entry.path.size(), kNameLengthBits) != (flags & kNameLengthBits))
    return damaged_index();
  entry.flags = flags & ~(kNameLengthBits | kHasExtendedFlags);
  entry.mode = ByteReader(std::string_view(entry.stat_data).substr(kModeOffset)).number(4);
  return entry;
}

// A bitmap in the EWAH format: each marker word gives a run of equal words, and the count of the
// plain words that follow it.
std::vector<bool> take_bitmap(ByteReader& reader, std::size_t size) {
  reader.take(4);
  ByteReader words(reader.take(std::size_t{reader.number(4)} * 8));
  reader.take(4);
  const auto next_word = [&] {
    const std::uint64_t high = words.number(4);
    return high << 32U | words.number(4);
  };
  std::vector<bool> bits;
  while (!words.rest().empty() && bits.size() < size) {
    const std::uint64_t marker = next_word();
    const std::uint64_t run = (marker >> 1U & 0xffffffffU) * 64;
    bits.resize(std::min(bits.size() + run, size), (marker & 1U) != 0);
    for (std::uint64_t count = marker >> 33U; count > 0 && !words.rest().empty(); --count) {
      const std::uint64_t word = next_word();
      for (unsigned bit = 0; bit < 64; ++bit) bits.push_back((word >> bit & 1U) != 0);
    }
  }
  bits.resize(size);
  return bits;
}

auto index_sort_key(const GitIndex::Entry& entry) {
  return std::pair<std::string_view, std::uint32_t>(entry.path, entry.flags & kStageBits);
}

bool stage_the_same(const GitIndex::Entry& one, const GitIndex::Entry& other) {
  return index_sort_key(one) == index_sort_key(other) && one.mode == other.mode &&
         one.id == other.id && ((one.extended_flags ^ other.extended_flags) & kIntentToAdd) == 0;
}

// A split index first has the entries that replace shared ones, and then those that it adds.
Result<> join_with_shared(GitIndex& index, std::string_view link,
                          const GitIndex::ReadShared& read_shared) {
  ByteReader reader(link);
  const std::string_view id = reader.take(index.id_size);
  if (id.find_first_not_of('\0') == std::string_view::npos) return {};
  std::string hex((2 * id.size()) + 1, '\0');
  sodium_bin2hex(hex.data(), hex.size(), reinterpret_cast<const unsigned char*>(id.data()),
                 id.size());
  hex.pop_back();
  GitIndex shared = TRY(GitIndex::parse(
      TRY(read_shared("sharedindex." + hex)),
      [](const std::string& /*name*/) -> Result<std::string> { return damaged_index(); }));
  const std::vector<bool> deleted = take_bitmap(reader, shared.entries.size());
  const std::vector<bool> replaced = take_bitmap(reader, shared.entries.size());
  std::vector<GitIndex::Entry> kept;
  auto own = index.entries.begin();
  for (std::size_t number = 0; number < shared.entries.size(); ++number) {
    GitIndex::Entry& entry = shared.entries[number];
    if (replaced[number]) {
      if (own == index.entries.end()) return damaged_index();
      own->path = std::move(entry.path);
      entry = std::move(*own++);
    }
    if (!deleted[number]) kept.push_back(std::move(entry));
  }
  index.entries.erase(index.entries.begin(), own);
  std::ranges::move(kept, std::back_inserter(index.entries));
  std::ranges::stable_sort(index.entries, {}, index_sort_key);
  index.entries.erase(std::ranges::unique(index.entries, {}, index_sort_key).begin(),
                      index.entries.end());
  return shared.id_size == index.id_size || shared.entries.empty() ? Result<>() : damaged_index();
}

Result<GitIndex> parse_with_id_size(std::string_view bytes, std::size_t id_size,
                                    const GitIndex::ReadShared& read_shared) {
  ByteReader reader(bytes.substr(0, bytes.size() - std::min(bytes.size(), id_size)));
  if (reader.take(4) != "DIRC") return damaged_index();
  const std::uint32_t version = reader.number(4);
  if (version < 2 || version > 4) return invalid(cat("git's index has the version ", version));
  GitIndex index{.id_size = id_size};
  std::size_t path_bytes = 0;
  for (std::uint32_t count = reader.number(4); count > 0; --count) {
    const std::string_view previous =
        index.entries.empty() ? std::string_view() : index.entries.back().path;
    index.entries.push_back(TRY(take_entry(reader, version, id_size, previous)));
    path_bytes += index.entries.back().path.size();
    if (path_bytes > kMostIndexPathBytes) return damaged_index();
  }
  std::string_view link;
  while (!reader.rest().empty()) {
    const std::string_view rest = reader.rest();
    const std::string_view name = reader.take(4);
    const std::string_view content = reader.counted(4);
    if (name == "link") {
      link = content;
    } else if (name == "TREE" || name == "REUC" || name == "sdir") {
      index.extensions += rest.substr(0, 8 + content.size());
    } else if (name.empty() || name[0] < 'A' || name[0] > 'Z') {
      // An unknown extension is optional only if its name starts with a capital letter.
      return damaged_index();
    }
  }
  if (!reader.ok()) return damaged_index();
  TRY(join_with_shared(index, link, read_shared));
  return index;
}

void append_big_endian(std::string& bytes, std::size_t value, std::size_t size) {
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
}

}  // namespace

Result<GitIndex> GitIndex::parse(std::string_view bytes, const ReadShared& read_shared) {
  // The file does not record its hash algorithm, but it parses with only one of the id sizes.
  auto with_sha1 = parse_with_id_size(bytes, 20, read_shared);
  if (with_sha1) return with_sha1;
  auto with_sha256 = parse_with_id_size(bytes, 32, read_shared);
  return with_sha256 ? std::move(with_sha256) : std::move(with_sha1);
}

bool GitIndex::tracks(const std::string& path) const {
  const auto has = [&](const std::string& wanted) {
    return std::ranges::binary_search(entries, wanted, {}, &Entry::path);
  };
  for (std::string folder = parent_of(path); !folder.empty(); folder = parent_of(folder)) {
    if (has(folder + "/")) return true;
  }
  return has(path);
}

bool GitIndex::tracks_any_in(const std::string& folder) const {
  const auto first = std::ranges::lower_bound(entries, folder + '/', {}, &Entry::path);
  return tracks(folder) || (first != entries.end() && is_within(first->path, folder));
}

std::size_t GitIndex::distance_to(const GitIndex& other) const {
  std::size_t shared = 0;
  auto theirs = other.entries.begin();
  for (const Entry& ours : entries) {
    while (theirs != other.entries.end() && index_sort_key(*theirs) < index_sort_key(ours))
      ++theirs;
    if (theirs != other.entries.end() && stage_the_same(ours, *theirs)) {
      ++shared;
      ++theirs;
    }
  }
  return entries.size() + other.entries.size() - (2 * shared);
}

bool GitIndex::stages_the_same_as(const GitIndex& other) const {
  return std::ranges::equal(entries, other.entries, stage_the_same);
}

bool GitIndex::has_the_flags_of(const GitIndex& other) const {
  return std::ranges::equal(entries, other.entries, [](const Entry& ours, const Entry& theirs) {
    return ours.flags == theirs.flags && ours.extended_flags == theirs.extended_flags;
  });
}

void GitIndex::skip_all_but(const std::string& folder) {
  for (Entry& entry : entries) {
    if (!is_within(entry.path, folder) && (entry.flags & kStageBits) == 0)
      entry.extended_flags |= kSkipWorktree;
  }
}

std::string GitIndex::body() const {
  std::string bytes = "DIRC";
  append_big_endian(bytes, 3, 4);
  append_big_endian(bytes, entries.size(), 4);
  for (const Entry& entry : entries) {
    const std::size_t start = bytes.size();
    bytes += entry.stat_data + entry.id;
    append_big_endian(bytes,
                      entry.flags | (entry.extended_flags != 0 ? kHasExtendedFlags : 0) |
                          std::min<std::size_t>(entry.path.size(), kNameLengthBits),
                      2);
    if (entry.extended_flags != 0) append_big_endian(bytes, entry.extended_flags, 2);
    bytes += entry.path;
    bytes.append(8 - ((bytes.size() - start) % 8), '\0');
  }
  return bytes + extensions;
}

}  // namespace sandboxd
