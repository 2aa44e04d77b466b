#include "base/tree/hash.h"

#include <fcntl.h>
#include <sodium/core.h>
#include <sodium/utils.h>
#include <unistd.h>

#include <array>

#include "base/chunk.h"
#include "base/files.h"

namespace sandboxd {
namespace {

constexpr std::size_t kHashBytes = 16;

// Only the chunks that are not all zero count, with their offsets, so that a huge sparse file is
// cheap.
void add_chunk(Hasher& hasher, off_t offset, std::string_view bytes) {
  if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
  hasher.add_field(cat(offset));
  hasher.add_bytes(bytes);
}

}  // namespace

Hasher::Hasher() {
  // It picks the code for this CPU, which is twice as fast.
  [[maybe_unused]] static const int started = sodium_init();
  crypto_generichash_init(&state_, nullptr, 0, kHashBytes);
}

void Hasher::add_bytes(std::string_view bytes) {
  crypto_generichash_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()),
                            bytes.size());
}

void Hasher::add_field(std::string_view field) { add_bytes(cat(field.size(), ':', field)); }

std::string Hasher::hex() && {
  std::array<unsigned char, kHashBytes> hash{};
  crypto_generichash_final(&state_, hash.data(), hash.size());
  std::array<char, (2 * kHashBytes) + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), hash.data(), hash.size());
}

std::string hash_of_link(std::string_view target) {
  Hasher hasher;
  hasher.add_bytes(target);
  return std::move(hasher).hex();
}

Result<std::string> hash_of(const Folder& folder, const std::string& name, mode_t mode) {
  if (S_ISLNK(mode)) return hash_of_link(TRY(folder.read_link(name)));
  Hasher hasher;
  if (!S_ISREG(mode)) return std::move(hasher).hex();
  const Fd file = TRY(folder.open_file(name, O_RDONLY | O_NONBLOCK));
  const std::span<char> chunk = chunk_buffer();
  const off_t size = lseek(file.get(), 0, SEEK_END);
  for (off_t offset = 0; (offset = lseek(file.get(), offset, SEEK_DATA)) >= 0;) {
    offset -= offset % static_cast<off_t>(kChunkSize);
    const ssize_t count = pread(file.get(), chunk.data(), chunk.size(), offset);
    if (count < 0) return fail_errno("read ", name);
    add_chunk(hasher, offset, {chunk.data(), static_cast<std::size_t>(count)});
    offset += static_cast<off_t>(kChunkSize);
  }
  if (errno != ENXIO) return fail_errno("read ", name);
  hasher.add_field(cat(size));
  return std::move(hasher).hex();
}

std::string hash_of_content(std::string_view content) {
  Hasher hasher;
  for (std::size_t offset = 0; offset < content.size(); offset += kChunkSize)
    add_chunk(hasher, static_cast<off_t>(offset), content.substr(offset, kChunkSize));
  hasher.add_field(cat(content.size()));
  return std::move(hasher).hex();
}

void Sha256::add(std::string_view bytes) {
  crypto_hash_sha256_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()),
                            bytes.size());
}

std::string Sha256::hex() && {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256_final(&state_, hash.data());
  std::array<char, (2 * crypto_hash_sha256_BYTES) + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), hash.data(), hash.size());
}

std::string sha256_of_content(std::string_view content) {
  Sha256 hash;
  hash.add(content);
  return std::move(hash).hex();
}

Result<std::string> sha256_of(const Fd& file) {
  if (!S_ISREG(TRY(stat_of(file.get())).st_mode)) return invalid("it is not a regular file");
  Sha256 hash;
  const std::span<char> chunk = chunk_buffer();
  for (off_t offset = 0; const ssize_t size = pread(file.get(), chunk.data(), chunk.size(), offset);
       offset += size) {
    TRY(check(size, "read"));
    hash.add({chunk.data(), static_cast<std::size_t>(size)});
  }
  return std::move(hash).hex();
}

}  // namespace sandboxd
