#pragma once

#include "base/fd.h"
#include "ipc/workspace_messages.h"
#include "tools/ctl/pager.h"

namespace sandboxd {

// Shows changes to a person.

// Escapes the control characters of a patch, which a workload wrote, and colours its lines.
class PatchPainter {
 public:
  // `lines` must be whole.
  std::string paint(std::string_view lines);

 private:
  bool in_header_ = false;
};

// On a terminal, the patch is painted.
Result<> print_patch(const Fd& patch, const Pager& pager);
// Line counts and renames are shown if the changes have them.
[[nodiscard]] std::string format_stat(const Changes& changes, bool for_person);
[[nodiscard]] std::string label_of(const Change& change);

}  // namespace sandboxd
