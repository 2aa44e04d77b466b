#pragma once

#include <algorithm>
#include <memory>

#include "base/path.h"
#include "daemon/key_ring.h"
#include "wire/messages.h"
#include "workspace/store.h"

namespace sandboxd {

// Shared by all connections of one client, and alive for as long as any of them is.
struct Presence {};

// What one connection may do.
struct Access {
  std::shared_ptr<Presence> presence;
  // Set once, by the first NarrowRequest, with its roots as real paths.
  std::optional<NarrowRequest> ceiling;
  // Set once, by signing in.
  std::shared_ptr<const Key> key;

  [[nodiscard]] std::string owner() const { return key ? key->info.name : kLocalOwner; }
  // The user at their own shell, or an admin.
  [[nodiscard]] bool sees_all() const { return !ceiling || (key && key->info.role == Role::admin); }
  // Whether this connection may make such a request at all, of whatever workspace.
  [[nodiscard]] Result<> permit(const Request& request) const;

  [[nodiscard]] bool may_read_source(const std::string& real_path) const {
    return !ceiling || std::ranges::any_of(ceiling->roots, [&](const std::string& root) {
      return is_within(real_path, root);
    });
  }
  [[nodiscard]] bool may_use(const WorkspaceRecord& record) const {
    // Nothing says whose it is, or where its files are from.
    if (record.is_damaged()) return !ceiling;
    return (sees_all() || record.owner == owner()) &&
           (record.source.empty() || may_read_source(record.source));
  }
};

}  // namespace sandboxd
