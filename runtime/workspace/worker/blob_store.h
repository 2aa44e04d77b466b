#pragma once

#include <set>

#include "base/files.h"
#include "base/folder.h"
#include "store/records.h"
#include "store/workspace_folder.h"

namespace sandboxd {

// Starts the name of a blob that is a manifest. See Manifest::base.
inline constexpr const char* kManifestBlobs = "manifest-";

// The content of the files in a workspace's manifests. A blob is one file's content, or a pack of
// many small ones, since making a file costs more than copying a few kilobytes. No blob changes
// once it is written, and no sandbox sees one, so a fork may share it.
class BlobStore {
 public:
  static Result<BlobStore> open(const WorkspaceFolder& workspace);

  struct Sources {
    // Holds the manifest's files.
    const Folder& tree;
    // What this store has already is shared, and `latest` tells what its packs hold.
    const BlobStore& donor;
    const Manifest& latest;
  };
  // Stores each file of the manifest, and notes its hash and place there.
  Result<> add(Manifest& manifest, const Sources& sources);
  // Fails if any is damaged, or `needed` is missing. With none named, all in its folder are needed.
  Result<> share_all(const BlobStore& donor, const std::string& needed = {});
  // Makes a blob of a file that never changes, by a link.
  Result<> adopt(const std::string& path, const std::string& name);
  Result<> keep_only(const std::set<std::string>& names);

  // Fails with the kind `conflict` if the content is missing, or not what was stored.
  Result<> extract(const Manifest::Item& item, const Folder& folder, const std::string& name) const;

 private:
  // The first path of each file to be stored, and its item.
  using Files = std::vector<std::pair<const std::string*, Manifest::Item*>>;

  [[nodiscard]] bool is_intact(const std::string& name) const;
  Result<> share(const BlobStore& donor, const std::string& name);
  Result<> find_or_share(Manifest::Item& item, const Sources& sources,
                         const Manifest::Item* earlier);
  Result<> write_draft(const Files& files, const Folder& tree) const;
  Result<> write_blobs(const std::vector<Files>& groups, const Folder& tree);
  void save_checksums() const;

  Folder blobs_;
  std::string checksums_path_;
  BlobChecksums checksums_;
  // Those that have been found intact.
  mutable std::set<std::string> confirmed_;
};

}  // namespace sandboxd
