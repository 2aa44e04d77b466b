#include "mcp/analysis/listing.h"

#include <nlohmann/json.hpp>

namespace sandboxd::analysis {

Json Listing::page(std::size_t offset, std::size_t most_items, std::size_t most_bytes) const {
  Json items = by_name ? Json::object() : Json::array();
  std::size_t spent = 0;
  for (std::size_t index = offset; index < size && items.size() < most_items; ++index) {
    Json next = item(index);
    spent += dump_json(next).size() + 1;
    if (spent > most_bytes) break;
    if (by_name) {
      const std::string name = next["name"];
      next.erase("name");
      items[name] = std::move(next);
    } else {
      items.push_back(std::move(next));
    }
  }
  return items;
}

}  // namespace sandboxd::analysis
