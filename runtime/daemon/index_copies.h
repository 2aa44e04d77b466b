#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "daemon/host.h"
#include "spawn/view.h"

namespace sandboxd {

// A repository's index, in which all that a sandbox does not show is marked to be skipped.
struct IndexCopy {
  std::string folder;
  // Where it belongs, within the repository's folder.
  std::string own_folder;

  IndexCopy(std::string scratch, std::string own)
      : folder(std::move(scratch)), own_folder(std::move(own)) {}
  IndexCopy(const IndexCopy&) = delete;
  IndexCopy& operator=(const IndexCopy&) = delete;
  ~IndexCopy();

  // Makes it the index in a lower layer, in the place of any earlier one.
  [[nodiscard]] Result<> put_in(const std::string& layer, const Identity& identity) const;
};

class IndexCopies {
 public:
  explicit IndexCopies(Host& host) : host_(host) {}

  // Null unless the project is a subfolder of a work tree that has an index.
  Result<std::shared_ptr<const IndexCopy>> get(const ProjectView& project);

 private:
  Host& host_;
  std::mutex mutex_;
  // By the project and the version of the index. The newest is first.
  std::list<std::pair<std::string, std::shared_ptr<const IndexCopy>>> copies_;
};

}  // namespace sandboxd
