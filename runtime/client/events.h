// Following the daemon's events. docs/events.md describes them.
#pragma once

#include <functional>

#include "base/fd.h"
#include "base/json.h"
#include "ipc/event_messages.h"

namespace sandboxd {

// Calls `on_event` for each event, until it fails or the daemon stops. So the result is always an
// error.
Result<> follow_events(const Fd& connection, const SubscribeRequest& request,
                       const std::function<Result<>(const Event&)>& on_event);

[[nodiscard]] std::string_view name_of(EventType type);
// The documented form, for `--json`.
[[nodiscard]] Json public_json(const Event& event);

}  // namespace sandboxd
