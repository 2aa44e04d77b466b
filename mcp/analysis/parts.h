// The lists in an answer, each with its most relevant items first. They point into the codebase.
// `inner_bytes` limits a list nested in an item. The item's "more" counts what was left out.
#pragma once

#include "mcp/analysis/codebase.h"
#include "mcp/analysis/listing.h"

namespace sandboxd::analysis {

[[nodiscard]] Listing list_languages(const Codebase& codebase);
[[nodiscard]] Listing list_dependencies(const Codebase& codebase);
[[nodiscard]] Listing list_frameworks(const Codebase& codebase);
[[nodiscard]] Listing list_build_systems(const Codebase& codebase);
[[nodiscard]] Listing list_projects(const Codebase& codebase, std::size_t inner_bytes);
[[nodiscard]] Listing list_modules(const Codebase& codebase, std::size_t inner_bytes);
[[nodiscard]] Listing list_most_depended_on(const Codebase& codebase);
[[nodiscard]] Listing list_cycles(const Codebase& codebase, std::size_t inner_bytes);
[[nodiscard]] Listing list_entry_points(const Codebase& codebase);
[[nodiscard]] Listing list_symbols(const Codebase& codebase, std::vector<std::size_t> files,
                                   std::size_t inner_bytes);
[[nodiscard]] Listing list_hot_spots(const Codebase& codebase);
[[nodiscard]] Listing list_layouts(const Codebase& codebase);
[[nodiscard]] Listing list_folders(const Codebase& codebase);
[[nodiscard]] Listing list_texts(std::vector<std::string> texts);

[[nodiscard]] Json describe_commands(const Commands& commands);

}  // namespace sandboxd::analysis
