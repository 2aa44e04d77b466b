#pragma once

#include <list>

#include "daemon/host.h"
#include "workspace/checkout.h"

namespace sandboxd {

// The host's checkout at one moment. It never changes, and sandboxes link to its files.
struct CheckoutCopy {
  std::string folder;
  CheckoutPlace place;

  CheckoutCopy(std::string scratch, CheckoutPlace where)
      : folder(std::move(scratch)), place(std::move(where)) {}
  CheckoutCopy(const CheckoutCopy&) = delete;
  CheckoutCopy& operator=(const CheckoutCopy&) = delete;
  ~CheckoutCopy();

  // In the place of all that the layer had.
  [[nodiscard]] Result<> put_in(const std::string& layer, const Identity& identity) const;
};

// Of the project's own repository.
[[nodiscard]] CheckoutPlace checkout_place(const std::optional<Repository>& repository);

class CheckoutCopies {
 public:
  explicit CheckoutCopies(Host& host) : host_(host) {}

  // The same one until the host's checkout changes. In a subfolder's, git passes over the files
  // that the sandbox does not show. Null if the project needs none.
  Result<std::shared_ptr<const CheckoutCopy>> get(const ProjectView& project);

 private:
  Result<std::shared_ptr<const CheckoutCopy>> copy_of(const ProjectView& project, const Folder& top,
                                                      std::string& version);

  Host& host_;
  std::mutex mutex_;
  // By the project and the checkout's version. The newest is first.
  std::list<std::pair<std::string, std::shared_ptr<const CheckoutCopy>>> copies_;
};

}  // namespace sandboxd
