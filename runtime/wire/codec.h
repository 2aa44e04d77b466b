// Messages as JSON: {"version": ..., "type": ..., "body": {...}}. Every version keeps the first
// key, so that a mismatch can always be named. Fields at their default are left out. A string
// carries one byte in each code point, because arguments and paths need not be UTF-8.
#pragma once

#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/json.h"
#include "base/version.h"
#include "wire/channel.h"
#include "wire/stored.h"

namespace sandboxd {
namespace codec {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

inline std::string_view next_name(std::string_view& names) {
  const std::size_t comma = std::min(names.find(','), names.size());
  const std::string_view name = trim(names.substr(0, comma));
  names.remove_prefix(std::min(comma + 1, names.size()));
  return name;
}

inline void write_bytes(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  text += '"';
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      text += '\\';
      text += letter;
    } else if (byte < 0x20) {
      text += cat("\\u00", kDigits[byte >> 4U], kDigits[byte & 15U]);
    } else if (byte < 0x80) {
      text += letter;
    } else {
      append_utf8(text, byte);
    }
  }
  text += '"';
}

// Each element is followed by a comma, and the last one gives way to the bracket.
inline void close_with(std::string& text, char bracket) {
  if (text.ends_with(',')) text.pop_back();
  text += bracket;
}

// Straight to text: a tree on the way would be a good part of a short run's time.
template <class T>
void write_json(std::string& text, const T& value);

template <class T>
void write_member(std::string& text, std::string_view name, const T& value) {
  write_bytes(text, name);
  text += ':';
  write_json(text, value);
  text += ',';
}

template <class T>
void write_record(std::string& text, const T& value) {
  static const T defaults{};
  std::string_view names = T::kFieldNames;
  [[maybe_unused]] const auto add = [&](const auto& field, const auto& default_value) {
    const std::string_view name = next_name(names);
    if (field != default_value) write_member(text, name, field);
  };
  text += '{';
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (add(std::get<Index>(value.fields()), std::get<Index>(defaults.fields())), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(value.fields())>>{});
  close_with(text, '}');
}

template <class T>
void write_json(std::string& text, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    write_bytes(text, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    append(text, value);
  } else if constexpr (std::is_enum_v<T>) {
    append(text, static_cast<unsigned>(value));
  } else if constexpr (std::is_same_v<T, Millis>) {
    append(text, value.count());
  } else if constexpr (kIs<T, std::optional>) {
    value ? write_json(text, *value) : append(text, "null");
  } else if constexpr (kIs<T, std::vector>) {
    text += '[';
    for (const auto& element : value) {
      write_json(text, element);
      text += ',';
    }
    close_with(text, ']');
  } else if constexpr (kIs<T, std::map>) {
    text += '{';
    for (const auto& [key, element] : value) write_member(text, key, element);
    close_with(text, '}');
  } else {
    write_record(text, value);
  }
}

inline bool read_bytes(const std::string& text, std::string& bytes) {
  if (std::ranges::all_of(text, isascii)) {
    bytes = text;
    return true;
  }
  auto decoded = encode_text(text, Encoding::latin1);
  if (decoded) bytes = std::move(*decoded);
  return decoded.has_value();
}

// On failure, `where` names the field.
template <class T>
bool from_json(const Json& json, T& value, std::string& where);

template <class T>
bool record_from_json(const Json& json, T& value, std::string& where) {
  if (!json.is_object()) return false;
  for (auto member = json.begin(); member != json.end(); ++member) {
    std::string_view names = T::kFieldNames;
    const auto read_if_named = [&](auto&... field) {
      return ((next_name(names) == member.key() && from_json(*member, field, where)) || ...);
    };
    if (std::apply(read_if_named, value.fields())) continue;
    where = cat('.', member.key().substr(0, 64), where);
    return false;
  }
  return true;
}

template <class T>
bool scalar_from_json(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return json.is_string() && read_bytes(json.get_ref<const std::string&>(), value);
  } else if constexpr (std::is_same_v<T, bool> || std::is_floating_point_v<T>) {
    if (std::is_same_v<T, bool> ? !json.is_boolean() : !json.is_number()) return false;
    value = json.get<T>();
    return true;
  } else if constexpr (std::is_integral_v<T>) {
    if (!json.is_number_integer()) return false;
    value = json.get<T>();
    return json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                     : std::in_range<T>(json.get<std::int64_t>());
  } else if constexpr (std::is_enum_v<T>) {
    unsigned number = 0;
    if (!scalar_from_json(json, number) || number > std::to_underlying(T::last)) return false;
    value = static_cast<T>(number);
    return true;
  } else {
    Millis::rep count = 0;
    if (!scalar_from_json(json, count)) return false;
    value = Millis(count);
    // Bounded, so that adding it to a time point cannot overflow.
    return count >= 0 && value <= std::chrono::years(100);
  }
}

template <class T>
bool from_json(const Json& json, T& value, std::string& where) {
  if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string> ||
                std::is_same_v<T, Millis>) {
    return scalar_from_json(json, value);
  } else if constexpr (kIs<T, std::optional>) {
    value.reset();
    return json.is_null() || from_json(json, value.emplace(), where);
  } else if constexpr (kIs<T, std::vector>) {
    value.clear();
    return json.is_array() && std::all_of(json.begin(), json.end(), [&](const Json& element) {
             return from_json(element, value.emplace_back(), where);
           });
  } else if constexpr (kIs<T, std::map>) {
    if (!json.is_object()) return false;
    for (auto member = json.begin(); member != json.end(); ++member) {
      std::string key;
      if (!read_bytes(member.key(), key) || !from_json(*member, value[key], where)) return false;
    }
    return true;
  } else {
    return record_from_json(json, value, where);
  }
}

template <class Message, std::size_t Index = 0>
Result<Message> decode_body(const std::string& type, const Json& body) {
  if constexpr (Index == std::variant_size_v<Message>) {
    return invalid(cat("unknown message type '", type.substr(0, 64), "'"));
  } else {
    using Body = std::variant_alternative_t<Index, Message>;
    if (type != Body::kTypeName) return decode_body<Message, Index + 1>(type, body);
    Body value{};
    std::string where;
    if (from_json(body, value, where)) return Message(std::move(value));
    return invalid(cat("a message has an unknown or mistyped field: ", type, where));
  }
}

}  // namespace codec

template <class Message>
std::string encode(const Message& message) {
  return std::visit(
      []<class Body>(const Body& body) {
        std::string text =
            cat(R"({"version":")", kVersion, R"(","type":")", Body::kTypeName, R"(","body":)");
        codec::write_json(text, body);
        text += '}';
        return text;
      },
      message);
}

template <class Message>
Result<Message> decode(std::string_view payload) {
  const Json envelope = TRY(parse_json(payload));
  const auto version = envelope.find("version");
  if (version == envelope.end() || !version->is_string())
    return invalid("a message has no version");
  if (const auto& theirs = version->get_ref<const std::string&>(); theirs != kVersion) {
    return fail(ErrorKind::conflict,
                cat("the other end of the socket is version ", theirs.substr(0, 64),
                    ", and this is version ", kVersion),
                "run sandbox-ctl stop, and the next command starts a daemon of its own version");
  }
  const auto type = envelope.find("type");
  const auto body = envelope.find("body");
  if (type == envelope.end() || !type->is_string() || body == envelope.end()) {
    return invalid("a message has no type or no body");
  }
  return codec::decode_body<Message>(type->get_ref<const std::string&>(), *body);
}

template <class T>
std::string encode_record(const T& record) {
  std::string text;
  codec::write_json(text, record);
  return text;
}

template <class T>
Result<T> decode_record(std::string_view text) {
  T record{};
  std::string where;
  if (codec::from_json(TRY(parse_json(text)), record, where)) return record;
  return invalid(cat("it has an unknown or mistyped field: ", T::kTypeName, where));
}

}  // namespace sandboxd

#define INSTANTIATE_RECORD_CODEC(Type)                   \
  template std::string encode_record<Type>(const Type&); \
  template Result<Type> decode_record<Type>(std::string_view)

#define INSTANTIATE_CODEC(Message)                      \
  template std::string encode<Message>(const Message&); \
  template Result<Message> decode<Message>(std::string_view)
