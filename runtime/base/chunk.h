#pragma once

#include <memory>
#include <span>

#include "base/units.h"

namespace sandboxd {

inline constexpr std::size_t kChunkSize = 64 * kKiB;

// This thread's buffer for one read, good until the next call. On the stack, every page of it would
// be touched by the stack-clash probes, whether or not the read needs it.
[[nodiscard]] inline std::span<char> chunk_buffer() {
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(kChunkSize);
  return {buffer.get(), kChunkSize};
}

}  // namespace sandboxd
