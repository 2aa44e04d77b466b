#pragma once

#include "wire/messages.h"

namespace sandboxd {

// Sends the request with this process's streams and terminal, and stands in for the command until
// it ends: relays its streams, forwards signals, and stops when it is stopped. Warnings that it has
// printed meanwhile are left in `printed`.
Result<Report> run_attached(const Fd& daemon, RunRequest request, bool quiet,
                            std::vector<std::string>& printed);

}  // namespace sandboxd
