#include "ipc/codec.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/version.h"

namespace sandboxd::codec {

namespace {

constexpr std::size_t kLongestQuotedName = 64;

std::string_view next_name(std::string_view& names) {
  const std::size_t comma = std::min(names.find(','), names.size());
  const std::string_view name = trim(names.substr(0, comma));
  names.remove_prefix(std::min(comma + 1, names.size()));
  return name;
}

const void* address_of(const Field& field, const void* record) {
  return static_cast<const char*>(record) + field.offset;
}

const Field* find_field(const Layout& layout, std::string_view name) {
  std::string_view names = layout.names;
  for (const Field& field : layout.fields) {
    if (next_name(names) == name) return &field;
  }
  return nullptr;
}

}  // namespace

void close_with(std::string& text, char bracket) {
  if (text.ends_with(',')) text.pop_back();
  text += bracket;
}

// It writes straight to text, since building a tree first would be a good part of a short run.
void write_record(std::string& text, const Layout& layout, const void* record) {
  std::string_view names = layout.names;
  text += '{';
  for (const Field& field : layout.fields) {
    const std::string_view name = next_name(names);
    if (field.type->is_same(address_of(field, record), address_of(field, layout.defaults)))
      continue;
    append_byte_string(text, name);
    text += ':';
    field.type->write(text, address_of(field, record));
    text += ',';
  }
  close_with(text, '}');
}

bool read_record(const Json& json, const Layout& layout, void* record, std::string& where) {
  if (!json.is_object()) return false;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    const Field* field = find_field(layout, name);
    if (field != nullptr &&
        field->type->read(value, static_cast<char*>(record) + field->offset, where))
      continue;
    where = cat('.', name.substr(0, kLongestQuotedName), where);
    return false;
  }
  return true;
}

bool is_same_record(const Layout& layout, const void* one, const void* other) {
  return std::ranges::all_of(layout.fields, [&](const Field& field) {
    return field.type->is_same(address_of(field, one), address_of(field, other));
  });
}

bool read_list(const Json& json, const Type& element, void* list, void* (*append)(void* list),
               std::string& where) {
  return json.is_array() &&
         std::ranges::all_of(json.get_ref<const Json::array_t&>(), [&](const Json& value) {
           return element.read(value, append(list), where);
         });
}

bool read_map(const Json& json, const Type& element, void* map,
              void* (*insert)(void* map, const std::string& key), std::string& where) {
  return json.is_object() &&
         std::ranges::all_of(json.get_ref<const Json::object_t&>(), [&](const auto& entry) {
           std::string key;
           return read_byte_string(entry.first, key) &&
                  element.read(entry.second, insert(map, key), where);
         });
}

bool is_null(const Json& json) { return json.is_null(); }

bool read_scalar(const Json& json, std::string& value) {
  return json.is_string() && read_byte_string(json.get_ref<const std::string&>(), value);
}

bool read_scalar(const Json& json, bool& value) {
  if (json.is_boolean()) value = json.get<bool>();
  return json.is_boolean();
}

bool read_scalar(const Json& json, double& value) {
  if (json.is_number()) value = json.get<double>();
  return json.is_number();
}

bool read_scalar(const Json& json, Millis& value) {
  value = Millis(signed_value(json).value_or(-1));
  // It is bounded, so that adding it to a time point cannot overflow.
  return value >= Millis(0) && value <= std::chrono::years(100);
}

std::string write_message(std::string_view name, const Type& type, const void* body) {
  std::string text = cat(R"({"version":")", kVersion, R"(","type":")", name, R"(","body":)");
  type.write(text, body);
  text += '}';
  return text;
}

Result<> read_message(std::string_view payload, std::span<const Alternative> alternatives,
                      void* variant) {
  const Json envelope = TRY(parse_json(payload));
  if (!member(envelope, "version").is_string()) return invalid("a message has no version");
  if (const std::string theirs = text_member(envelope, "version"); theirs != kVersion) {
    return fail(ErrorKind::conflict,
                cat("the other end of the socket is version ", theirs.substr(0, kLongestQuotedName),
                    ", and this is version ", kVersion),
                "run sandbox-ctl stop, and the next command starts a daemon of its own version");
  }
  if (!member(envelope, "type").is_string() || !envelope.contains("body"))
    return invalid("a message has no type or no body");
  const std::string name = text_member(envelope, "type");
  const auto found = std::ranges::find(alternatives, name, &Alternative::name);
  if (found == alternatives.end())
    return invalid(cat("unknown message type '", name.substr(0, kLongestQuotedName), "'"));
  std::string where;
  if (found->type->read(member(envelope, "body"), found->emplace(variant), where)) return {};
  return invalid(cat("a message has an unknown or mistyped field: ", name, where));
}

Result<> read_text(std::string_view text, std::string_view name, const Type& type, void* record) {
  std::string where;
  if (type.read(TRY(parse_json(text)), record, where)) return {};
  return invalid(cat("it has an unknown or mistyped field: ", name, where));
}

}  // namespace sandboxd::codec
