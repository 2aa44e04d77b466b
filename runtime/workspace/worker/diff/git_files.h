#pragma once

#include <map>

#include "git/index.h"
#include "workspace/worker/diff/tree.h"

// A repository's index and refs, read from a stack of layers.

namespace sandboxd {

// `folder` is the index's folder, relative to `top`. A missing index reads as empty.
Result<GitIndex> read_index(const Tree& top, const std::string& folder = {});

// Object ids, keyed by ref name relative to refs/. HEAD has the empty name.
using Refs = std::map<std::string, std::string>;
[[nodiscard]] Refs refs_of(const Tree& git, const std::string& own_folder);

// The id that a ref, such as "refs/heads/main", has. Empty if there is none.
[[nodiscard]] std::string id_of_ref(const Tree& git, const std::string& ref);

}  // namespace sandboxd
