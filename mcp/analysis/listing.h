#pragma once

#include <functional>

#include "base/json.h"

namespace sandboxd::analysis {

inline constexpr std::size_t kUnbounded = SIZE_MAX;

// A list of which an answer shows a part. Only the items that are shown are made.
struct Listing {
  std::size_t size = 0;
  std::function<Json(std::size_t)> item;
  // It is shown as an object, with each item under its "name".
  bool by_name = false;

  // The items from `offset` on that keep within both bounds.
  [[nodiscard]] Json page(std::size_t offset, std::size_t most_items, std::size_t most_bytes) const;
};

template <class Item, class Describe>
Listing list_of(std::vector<Item> items, Describe describe, bool by_name = false) {
  const std::size_t size = items.size();
  return {
      size,
      [items = std::move(items), describe](std::size_t index) { return describe(items[index]); },
      by_name};
}

}  // namespace sandboxd::analysis
