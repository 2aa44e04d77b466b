// Says why a command may have behaved otherwise than outside. Nothing here changes what a sandbox
// shows: a project's links and scripts could lead anywhere.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "view/view.h"

namespace sandboxd {

// Follows an absolute path as the sandbox would. If that leads to a place of which the sandbox
// shows nothing, it gives the path as it is spelled by then.
[[nodiscard]] std::optional<std::string> path_out_of_view(const std::vector<Mount>& mounts,
                                                          const std::string& path);

// "SUBJECT PATH, which the sandbox does not show; the remedy"
[[nodiscard]] std::string describe_out_of_view(std::string_view subject, const std::string& path);

struct EndedCommand {
  const std::vector<std::string>& arguments;
  const std::string& folder;
  const Environment& environment;
  bool failed = false;
};

// Goes by the view's clues, and by the project's files that the command names.
[[nodiscard]] std::vector<std::string> clues_for(const View& view, const EndedCommand& command);

// Looks through the project's upper folders for links that lead out of view.
[[nodiscard]] std::vector<std::string> describe_outward_links(const View& view);

}  // namespace sandboxd
