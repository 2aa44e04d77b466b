#pragma once

#include <array>
#include <string_view>

namespace sandboxd::analysis {

inline constexpr std::array<std::string_view, 9> kParts{"languages",  "dependencies", "frameworks",
                                                        "imports",    "entry_points", "symbols",
                                                        "complexity", "structure",    "commands"};

}  // namespace sandboxd::analysis
