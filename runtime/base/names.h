#pragma once

#include "base/error.h"

namespace sandboxd {

// Validates a caller-supplied name that will become part of a path.
Result<> check_name(std::string_view name, std::size_t longest = 64);
[[nodiscard]] std::string random_hex(std::size_t bytes);
// "PREFIX-" and eight random hex digits.
[[nodiscard]] std::string random_id(std::string_view prefix);
// True for a handle too.
[[nodiscard]] bool is_random_id(std::string_view id, std::string_view prefix);

// A handle is a random id that a client may show to any node of a cluster. On a node, its random
// digits follow the node's tag.
inline constexpr std::size_t kNodeTagSize = 6;
[[nodiscard]] std::string random_handle(std::string_view prefix);
// Empty for an id that no node has made.
[[nodiscard]] std::string_view node_tag_in(std::string_view id);
// This process's tag, or empty. Both are safe from any thread.
[[nodiscard]] std::string own_node_tag();
void set_own_node_tag(std::string_view tag);

}  // namespace sandboxd
