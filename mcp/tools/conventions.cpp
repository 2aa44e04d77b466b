#include "mcp/tools/conventions.h"

#include <cmath>

namespace sandboxd::mcp {

Millis seconds_argument(const Json& arguments, const char* name, Millis fallback) {
  if (!arguments.contains(name)) return fallback;
  constexpr double kTenYears = 315e6;
  return Millis(static_cast<Millis::rep>(
      std::ceil(std::min(arguments[name].get<double>(), kTenYears) * 1000)));
}

Result<std::optional<Millis>> timeout_argument(const Json& arguments) {
  if (!arguments.contains("timeout")) return std::nullopt;
  const Millis timeout = seconds_argument(arguments, "timeout", {});
  if (timeout > Millis(0)) return timeout;
  return invalid("timeout: it must be longer than 0", "leave it out for the default");
}

std::size_t how_many_fit(const Json& list, std::size_t budget) {
  std::size_t count = 0;
  for (std::size_t size = 0;
       count < list.size() && (size += dump_json(list[count]).size() + 1) <= budget;)
    ++count;
  return count;
}

Parameter workspace_parameter() {
  return {
      .name = "workspace_id",
      .description = "The workspace to use. Leave it out for the default one, over the project.",
      .aliases = {"session_id"}};
}

}  // namespace sandboxd::mcp
