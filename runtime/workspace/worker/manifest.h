// Describes a tree of layers in a manifest, and builds one from that.
#pragma once

#include <functional>

#include "base/folder.h"
#include "store/records.h"

namespace sandboxd {

Result<Manifest> manifest_of(const Folder& top);

// Puts a regular file with the item's content at a name.
using MakeFile = std::function<Result<>(const std::string& path, const Manifest::Item&,
                                        const Folder& folder, const std::string& name)>;
// `top` must be empty.
Result<> build_tree(const Manifest& manifest, const Folder& top, const MakeFile& make_file);

}  // namespace sandboxd
