#include "store/base_store.h"

#include "base/files.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"

namespace sandboxd {
namespace {

constexpr const char* kRecordName = "/base.json";

}  // namespace

std::vector<BaseRecord> BaseStore::list() const {
  std::vector<BaseRecord> records;
  const auto folder = Folder::open(path_);
  if (!folder) return records;
  for (const std::string& id : folder->readable_names()) {
    records.push_back(from_stored<BaseRecord>(folder->read(id + kRecordName).value_or(""))
                          .value_or(BaseRecord{}));
    records.back().id = id;
  }
  return records;
}

Result<std::string> BaseStore::reserve() const {
  const Folder folder = TRY(Folder::create(path_));
  folder.spread_children();
  std::string id = random_id("base");
  TRY(folder.make_folder(id, 0700));
  return id;
}

Result<> BaseStore::save(const BaseRecord& record) const {
  return replace_file(folder_of(record.id) + kRecordName, to_stored(record),
                      Durability::survives_crash);
}

Result<> BaseStore::remove(const std::string& id) const {
  TRY(remove_tree(folder_of(id) + kRecordName));
  return remove_tree(folder_of(id));
}

std::vector<std::string> BaseStore::trees_of(const std::vector<std::string>& ids) const {
  std::vector<std::string> trees;
  trees.reserve(ids.size());
  for (const std::string& id : ids) trees.push_back(tree_of_base(folder_of(id)));
  return trees;
}

}  // namespace sandboxd
