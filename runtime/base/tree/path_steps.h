#pragma once

#include <functional>
#include <string>

namespace sandboxd {

// Resolves an absolute path as the kernel would, up to the first name that is missing. Before each
// lookup, `visit` gets the real path of the folder, and the name.
void visit_steps(
    const std::string& path,
    const std::function<void(const std::string& folder, const std::string& name)>& visit);

}  // namespace sandboxd
