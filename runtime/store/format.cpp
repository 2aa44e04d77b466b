#include "store/format.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace sandboxd {

Result<> Fields::parse(std::string_view text, std::span<const Migration> migrations,
                       const std::function<bool(Fields&, const Json&)>& read_record) {
  Json file = TRY(parse_json(text));
  if (!file.is_object()) return invalid("it is no JSON object");
  // Version 1 did not say so.
  const std::uint64_t version =
      file.contains("version") ? unsigned_value(file["version"]).value_or(0) : 1;
  if (version == 0) return invalid("its version is no number");
  if (version > migrations.size() + 1) {
    return fail(ErrorKind::conflict,
                cat("it has version ", version, ", and this sandboxd reads up to version ",
                    migrations.size() + 1),
                "upgrade sandboxd");
  }
  file.erase("version");
  try {
    for (const Migration migrate : migrations.subspan(version - 1)) migrate(file);
  } catch (const Json::exception&) {
    return invalid("it has a mistyped field");
  }
  Fields top(nullptr);
  if (read_record(top, file)) return {};
  return invalid("it has an unknown or mistyped field: " + top.problem_.substr(1, 200));
}

bool Fields::is_absent(const Json& json) { return json.is_null(); }

bool Fields::read_scalar(const Json& json, std::string& value) {
  value.clear();
  return json.is_null() ||
         (json.is_string() && read_byte_string(json.get_ref<const std::string&>(), value));
}

bool Fields::read_scalar(const Json& json, bool& value) {
  value = json.is_boolean() && json.get<bool>();
  return json.is_null() || json.is_boolean();
}

bool Fields::read_scalar(const Json& json, std::int64_t& value) {
  const auto number = signed_value(json);
  value = number.value_or(0);
  return json.is_null() || number;
}

bool Fields::read_scalar(const Json& json, std::uint64_t& value) {
  const auto number = unsigned_value(json);
  value = number.value_or(0);
  return json.is_null() || number;
}

bool Fields::read_scalar(const Json& json, double& value) {
  value = json.is_number() ? json.get<double>() : 0;
  return json.is_null() || json.is_number();
}

bool Fields::read_scalar(const Json& json, Millis& value) {
  std::int64_t count = 0;
  const bool is_number = read_scalar(json, count);
  value = Millis(count);
  // The bound keeps a sum with a time point from overflowing.
  return is_number && count >= 0 && value <= std::chrono::years(100);
}

bool Fields::read_list(const Json& json, const std::function<bool(const Json&)>& add) {
  return json.is_null() ||
         (json.is_array() && std::ranges::all_of(json.get_ref<const Json::array_t&>(), add));
}

bool Fields::read_map(const Json& json,
                      const std::function<bool(const std::string&, const Json&)>& add) {
  if (!json.is_object()) return json.is_null();
  return std::ranges::all_of(json.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    std::string key;
    return read_byte_string(entry.first, key) && add(key, entry.second);
  });
}

bool Fields::read_object(const Json& json, const std::function<void(Fields&)>& list) {
  if (!json.is_object() && !json.is_null()) return false;
  Fields inner(nullptr);
  inner.object_ = &json;
  list(inner);
  if (json.is_object()) {
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
      if (std::ranges::count(inner.listed_, name) == 0) inner.reject(name);
    }
  }
  if (inner.failed_ && !failed_) problem_ = std::move(inner.problem_);
  return !inner.failed_;
}

const Json& Fields::take(const char* name) {
  listed_.emplace_back(name);
  return member(*object_, name);
}

void Fields::reject(std::string_view name) {
  if (!std::exchange(failed_, true)) problem_ = cat('.', name, problem_);
}

void Fields::write_name(std::string_view name) {
  if (!text_->ends_with('{')) *text_ += ',';
  append_byte_string(*text_, name);
  *text_ += ':';
}

void fill_in(Json& object, const char* name, const Json& value) {
  if (!object.contains(name)) object[name] = value;
}

void name_the_number(Json& object, const char* name, std::initializer_list<const char*> names,
                     std::size_t usual) {
  fill_in(object, name, usual);
  const std::uint64_t number = unsigned_value(object[name]).value_or(names.size());
  // Any other value stays, for the reader to reject.
  if (number < names.size()) object[name] = std::span(names)[number];
}

}  // namespace sandboxd
