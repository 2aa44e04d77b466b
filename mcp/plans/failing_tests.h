#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::plans {

// Finds the names of failed tests in the output of common test runners. Returns the first 100,
// without duplicates.
[[nodiscard]] std::vector<std::string> failing_tests(std::string_view output);

}  // namespace sandboxd::plans
