#include "workspace/store.h"

#include <sys/random.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/remove_tree.h"

namespace sandboxd {
namespace {

constexpr const char* kRecordName = "workspace.json";

// Paths need not be UTF-8, so each byte is stored as one code point.
Json to_json(const WorkspaceRecord& record) {
  Json json{{"owner", record.owner},
            {"source", latin1_to_utf8(record.source)},
            {"created", record.created}};
  if (record.default_for) json["default_for"] = *record.default_for;
  return json;
}

Result<WorkspaceRecord> parse_record(const std::string& id, std::string_view text) {
  const Json json = TRY(parse_json(text));
  try {
    WorkspaceRecord record{.id = id, .owner = json.at("owner"), .created = json.at("created")};
    record.source = TRY(encode_text(json.at("source").get<std::string>(), Encoding::latin1));
    if (json.contains("default_for")) record.default_for = json.at("default_for");
    return record;
  } catch (const Json::exception& error) {
    return invalid(error.what());
  }
}

Result<> check_format(const std::string& state_folder) {
  const std::string path = join_path(state_folder, "format");
  const auto text = read_file(path);
  if (!text && text.error().error_number == ENOENT) {
    return replace_file(path, cat(kStateFormat, '\n'), Durability::survives_power_cut);
  }
  const auto format = parse_number<std::uint64_t>(trim(TRY(text)));
  if (format == kStateFormat) return {};
  return fail(ErrorKind::conflict,
              cat("the state in ", state_folder, " has format '", trim(*text).substr(0, 20),
                  "', and this version reads format ", kStateFormat),
              "upgrade sandboxd, or set SANDBOX_HOME to another folder");
}

}  // namespace

Result<> check_workspace_id(std::string_view id) {
  constexpr std::size_t kLongest = 64;
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const auto is_allowed = [&](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  if (!id.empty() && id.size() <= kLongest && is_alphanumeric(id[0]) &&
      std::ranges::all_of(id, is_allowed)) {
    return {};
  }
  return invalid(cat("'", id.substr(0, kLongest + 1), "' is not a valid name"),
                 "use up to 64 letters, digits, '-', '_' and '.', starting with a letter or digit");
}

std::string random_id(std::string_view prefix) {
  std::uint32_t bits = 0;
  while (getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR) {
  }
  std::string id = cat(prefix, '-');
  for (int digit = 0; digit < 8; ++digit, bits >>= 4U) id += "0123456789abcdef"[bits & 15U];
  return id;
}

Result<WorkspaceStore> WorkspaceStore::open(const std::string& state_folder) {
  TRY(check_format(state_folder));
  WorkspaceStore store(join_path(state_folder, "workspaces"));
  TRY(Folder::create(store.path_));
  return store;
}

Result<std::vector<WorkspaceRecord>> WorkspaceStore::load_all(std::vector<Error>& problems) const {
  const Folder folder = TRY(Folder::open(path_));
  std::vector<WorkspaceRecord> records;
  for (const std::string& id : TRY(folder.names())) {
    const auto text = folder.read(join_path(id, kRecordName));
    if (!text && text.error().error_number == ENOENT) {
      best_effort(remove_tree(folder, id));
    } else if (auto record = text ? parse_record(id, *text) : fail(text.error())) {
      records.push_back(std::move(*record));
    } else {
      problems.push_back(record.error().while_doing("workspace " + id));
    }
  }
  return records;
}

Result<> WorkspaceStore::create(const WorkspaceRecord& record) const {
  TRY(check_workspace_id(record.id));
  TRY(check(mkdir(folder_of(record.id).c_str(), 0700), "create workspace ", record.id));
  return save(record);
}

Result<> WorkspaceStore::save(const WorkspaceRecord& record) const {
  return replace_file(join_path(folder_of(record.id), kRecordName), dump_json(to_json(record), 2),
                      Durability::survives_power_cut);
}

std::string WorkspaceStore::folder_of(const std::string& id) const { return join_path(path_, id); }

}  // namespace sandboxd
