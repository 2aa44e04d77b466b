// The limits by name. Options, policy files and the configuration all set them through this table.
#pragma once

#include "policy/policy.h"

namespace sandboxd {

struct LimitSetting {
  std::string_view name;
  std::string_view option;
  std::string_view value_name;
  std::string_view description;
  Result<> (*set)(Limits&, std::string_view);
  std::string (*get)(const Limits&);
};

[[nodiscard]] std::span<const LimitSetting> limit_settings();
[[nodiscard]] std::vector<std::string_view> limit_names();
Result<> set_limit(Limits& limits, std::string_view name, std::string_view value);
// Checks limits that arrive over the socket as numbers.
Result<> validate(const Limits& limits);

}  // namespace sandboxd
