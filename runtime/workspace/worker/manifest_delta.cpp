#include "workspace/worker/manifest_delta.h"

#include <sys/stat.h>

#include <set>

#include "base/path.h"
#include "base/tree/hash.h"

namespace sandboxd {

std::map<std::string, std::string> digests_of_folders(const Manifest& manifest) {
  std::map<std::string, std::string> texts{{"", ""}};
  for (const auto& [path, item] : manifest.items) {
    if (S_ISDIR(item.mode)) texts[path];
    texts[parent_of(path)] += cat(name_of(path), '\0', item.text, '\0', item.mode,
                                  item.opaque ? '+' : ' ', item.modified, '\0');
  }
  for (auto& [path, text] : texts) text = hash_of_content(text);
  return texts;
}

std::optional<Manifest> difference_from(const ManifestDigests& base, const Manifest& whole,
                                        const std::map<std::string, std::string>& digests) {
  Manifest delta{.base = base.blob};
  for (const auto& [path, digest] : digests) {
    const auto old = base.of_folder.find(path);
    if (old == base.of_folder.end() || old->second != digest) delta.folders.push_back(path);
  }
  for (const auto& entry : whole.items) {
    if (std::ranges::binary_search(delta.folders, parent_of(entry.first)))
      delta.items.insert(delta.items.end(), entry);
    if (delta.items.size() > whole.items.size() / 4) return std::nullopt;
  }
  return delta;
}

Manifest with_base(Manifest delta, Manifest base) {
  const std::set replaced(delta.folders.begin(), delta.folders.end());
  // Each folder comes before what it holds.
  for (auto& [path, item] : base.items) {
    const std::string parent = parent_of(path);
    const auto folder = delta.items.find(parent);
    const bool has_folder =
        parent.empty() || (folder != delta.items.end() && S_ISDIR(folder->second.mode));
    if (has_folder && !replaced.contains(parent)) delta.items.try_emplace(path, std::move(item));
  }
  return delta;
}

}  // namespace sandboxd
