#pragma once

#include "base/error.h"
#include "store/records.h"

namespace sandboxd {

// A large tree's manifest is stored as what differs from an earlier one, folder by folder.

[[nodiscard]] std::map<std::string, std::string> digests_of_folders(const Manifest& manifest);

// Nothing if too much differs for that to be worth it.
[[nodiscard]] std::optional<Manifest> difference_from(
    const ManifestDigests& base, const Manifest& whole,
    const std::map<std::string, std::string>& digests);

// The result keeps the name of its `base`.
[[nodiscard]] Manifest with_base(Manifest delta, Manifest base);

}  // namespace sandboxd
