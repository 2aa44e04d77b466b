#pragma once

#include <algorithm>
#include <memory>

#include "base/path.h"
#include "wire/messages.h"
#include "workspace/store.h"

namespace sandboxd {

// Shared by all connections of one client, and alive for as long as any of them is.
struct Presence {};

// What one connection may do.
struct Access {
  std::string owner = "local";
  std::shared_ptr<Presence> presence;
  // Set once, by the first NarrowRequest, with its roots as real paths.
  std::optional<NarrowRequest> ceiling;

  [[nodiscard]] bool may_read_source(const std::string& real_path) const {
    return !ceiling || std::ranges::any_of(ceiling->roots, [&](const std::string& root) {
      return is_within(real_path, root);
    });
  }
  [[nodiscard]] bool may_use(const WorkspaceRecord& record) const {
    return record.owner == owner && (record.source.empty() || may_read_source(record.source));
  }
};

}  // namespace sandboxd
