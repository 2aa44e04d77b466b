#pragma once

#include <vector>

#include "wire/messages.h"

namespace sandboxd {

// What the journal is told. No event has a file's content, or the value of a variable.

[[nodiscard]] std::vector<Event> command_events(const std::string& command, const Report& report);
[[nodiscard]] Event file_event(const FileRequest& request, const Result<FileReply>& reply);
[[nodiscard]] std::vector<Event> apply_events(const ApplyRequest& request,
                                              const Result<Applied>& applied);

void name_actor(Event& event, const std::string& actor);

}  // namespace sandboxd
