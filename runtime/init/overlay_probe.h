#pragma once

#include "base/error.h"

namespace sandboxd {

// Whether inotify on an overlay's upper folder reports the writes that go through the overlay.
// Linux 6.1 reports none, and some later kernels miss those to a file that was copied up. Call it
// in a mount namespace of its own.
Result<> probe_overlay_events();

}  // namespace sandboxd
