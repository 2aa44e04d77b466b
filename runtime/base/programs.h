// The helper programs that the daemon and the fronts carry inside them. Each is defined in a small
// library of its own, so that a change to a helper recompiles almost nothing.
#pragma once

#include <string_view>

namespace sandboxd {

std::string_view init_program();
std::string_view files_program();
std::string_view gateway_program();
std::string_view tls_program();
std::string_view worker_program();
std::string_view unpack_program();
std::string_view pull_program();
std::string_view analyze_program();
std::string_view e2b_files_program();
// The review page's files: see rootfs/bundle.sh.
std::string_view page_bundle();

}  // namespace sandboxd
