#pragma once

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "base/fd.h"

namespace sandboxd {

// Calls `handle(watch, mask, name)` for each event that is queued on a non-blocking instance.
void read_inotify_events(const Fd& instance, const auto& handle) {
  alignas(inotify_event) std::array<char, 2 * kKiB> buffer{};
  for (ssize_t size = 0; (size = read(instance.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + offset);
      offset += static_cast<ssize_t>(sizeof *event + event->len);
      handle(event->wd, event->mask, std::string(event->len > 0 ? event->name : ""));
    }
  }
}

}  // namespace sandboxd
