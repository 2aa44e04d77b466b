#pragma once

#include "policy/network.h"

namespace sandboxd {

// A shorter value would turn up in responses by chance, and be replaced there.
inline constexpr std::size_t kShortestSecret = 8;
inline constexpr std::size_t kLongestSecret = 8 * kKiB;

// NAME@HOST[:PORT]
Result<Secret> parse_secret(std::string_view text);
Result<> check_secret_name(std::string_view name);
// No error repeats the value.
Result<> check_secret_value(std::string_view name, std::string_view value);

// What the workload has in place of the value. It is as long as the value, so that a replacement
// changes no length. It depends on nothing else but the name, so one that a program has saved still
// works in the next run.
[[nodiscard]] std::string placeholder_for(std::string_view name, std::size_t size);
[[nodiscard]] inline std::string placeholder_of(const Secret& secret) {
  return placeholder_for(secret.name, secret.value.size());
}

// Replaces the secret's placeholders with its value. A program may have saved one that stood for an
// earlier value of another length, so those count too. Returns whether there was any.
bool reveal_secret(const Secret& secret, std::string& text);
// Replaces each secret's value with its placeholder.
void hide_secrets(const std::vector<Secret>& secrets, std::string& text);

}  // namespace sandboxd
