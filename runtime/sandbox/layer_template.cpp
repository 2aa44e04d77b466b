#include "sandbox/layer_template.h"

#include <unistd.h>

#include "base/tree/copy_file.h"
#include "base/tree/remove_tree.h"

namespace sandboxd {
namespace {

Result<> link_tree(const Folder& from, const Folder& layer, const Identity& identity) {
  for (const std::string& name : TRY(layer.names())) {
    const auto wanted = from ? from.status(name) : std::nullopt;
    // A folder must keep its inode, since a mounted overlay may be holding it.
    if (!wanted || !S_ISDIR(wanted->st_mode) || !layer.open_folder(name))
      TRY(remove_tree(layer, name));
  }
  for (const std::string& name : from.readable_names()) {
    if (const auto inside = from.open_folder(name)) {
      const Folder made = TRY(mirror_folder(from, layer, name));
      TRY(identity.chown_to_workload(made.get()));
      TRY(link_tree(*inside, made, identity));
    } else {
      TRY(check(linkat(from.get(), name.c_str(), layer.get(), name.c_str(), 0), "link ", name));
      TRY(identity.chown_to_workload(layer.get(), name));
    }
  }
  return {};
}

}  // namespace

LayerTemplate::~LayerTemplate() { best_effort(remove_tree(folder)); }

Result<> fill_layer(const std::string& layer, const LayerTemplate* files,
                    const Identity& identity) {
  return link_tree(files != nullptr ? TRY(Folder::open(files->folder)) : Folder(),
                   TRY(Folder::create(layer)), identity);
}

}  // namespace sandboxd
