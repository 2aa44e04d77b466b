// Describes a tree of layers in a manifest, and builds one from that.
#pragma once

#include <functional>

#include "base/folder.h"
#include "store/records.h"

namespace sandboxd {

Result<Manifest> manifest_of(const Folder& top);

// Puts a regular file with the item's content at a name. Several threads call it at once.
using MakeFile = std::function<Result<>(const std::string& path, const Manifest::Item&,
                                        const Folder& folder, const std::string& name)>;
// `top` must be empty.
Result<> build_tree(const Manifest& manifest, const Folder& top, const MakeFile& make_file);

// Copies a tree by links, which is as good as a copy where no file is ever changed in place. That
// is so in a clone's layer of applied files.
Result<> link_tree(const std::string& from, const std::string& to);

}  // namespace sandboxd
