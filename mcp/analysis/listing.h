#pragma once

#include <functional>

#include "base/json.h"

namespace sandboxd::analysis {

inline constexpr std::size_t kUnbounded = SIZE_MAX;

// A list that is shown a page at a time. Items are built only when they are shown.
struct Listing {
  std::size_t size = 0;
  std::function<Json(std::size_t)> item;
  // Show the list as a JSON object, keyed by each item's "name".
  bool by_name = false;

  // Returns the items from `offset` on that fit within both limits.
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
