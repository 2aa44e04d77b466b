#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::plans {

// The names that the usual test runners give their failures, each once, and the first 100 of them.
[[nodiscard]] std::vector<std::string> failing_tests(std::string_view output);

}  // namespace sandboxd::plans
