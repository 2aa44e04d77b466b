#pragma once

#include <string>

namespace sandboxd {

// An unprivileged overlay answers EXDEV when a directory of a lower layer is renamed. This rebuilds
// such a directory in the upper layer, under the same name, so that the rename then works. It uses
// only the workload's own rights. If it cannot finish, it puts everything back.
void copy_up_if_lower_folder(const std::string& path);

}  // namespace sandboxd
