#pragma once

#include <memory>
#include <span>

#include "base/units.h"

namespace sandboxd {

inline constexpr std::size_t kChunkSize = 64 * kKiB;

// Returns this thread's read buffer, valid until the next call. It is on the heap because the
// stack-clash probes would touch every page of a stack buffer, however small the read.
[[nodiscard]] inline std::span<char> chunk_buffer() {
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(kChunkSize);
  return {buffer.get(), kChunkSize};
}

}  // namespace sandboxd
