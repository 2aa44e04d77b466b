// Messages as JSON: {"version": ..., "type": ..., "body": {...}}. Every version keeps the first
// key, so that a mismatch can always be named. Both ends are of one version, so fields at their
// default are left out, and enums are numbers.
//
// The templates here only describe each type, and codec.cpp does the work for all of them. Code for
// each message would take minutes to compile.
#pragma once

#include <array>
#include <map>
#include <variant>

#include "base/json.h"
#include "ipc/channel.h"
#include "ipc/record_codec.h"

namespace sandboxd {
namespace codec {

// How to handle the values of one type.
struct Type {
  void (*write)(std::string& text, const void* value);
  // On failure, `where` names the field.
  bool (*read)(const Json& json, void* value, std::string& where);
  // It may say no for two that are equal, which only makes a message longer.
  bool (*is_same)(const void* one, const void* other);
};

struct Field {
  const Type* type;
  std::ptrdiff_t offset;
};

struct Layout {
  // With commas between them, in the order of the fields.
  std::string_view names;
  std::span<const Field> fields;
  const void* defaults;
};

// One of a variant's types. `emplace` makes the variant hold it, and gives its address.
struct Alternative {
  std::string_view name;
  const Type* type;
  void* (*emplace)(void* variant);
};

void write_record(std::string& text, const Layout& layout, const void* record);
bool read_record(const Json& json, const Layout& layout, void* record, std::string& where);
bool is_same_record(const Layout& layout, const void* one, const void* other);

// Replaces the comma after the last element, if there is one, with the bracket.
void close_with(std::string& text, char bracket);
bool read_list(const Json& json, const Type& element, void* list, void* (*append)(void* list),
               std::string& where);
bool read_map(const Json& json, const Type& element, void* map,
              void* (*insert)(void* map, const std::string& key), std::string& where);

[[nodiscard]] bool is_null(const Json& json);
bool read_scalar(const Json& json, std::string& value);
bool read_scalar(const Json& json, bool& value);
bool read_scalar(const Json& json, double& value);
bool read_scalar(const Json& json, Millis& value);

[[nodiscard]] std::string write_message(std::string_view name, const Type& type, const void* body);
Result<> read_message(std::string_view payload, std::span<const Alternative> alternatives,
                      void* variant);
Result<> read_text(std::string_view text, std::string_view name, const Type& type, void* record);

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
concept IsRecord = requires { T::kFieldNames; };

template <class T>
void write_value(std::string& text, const void* address);
template <class T>
bool read_value(const Json& json, void* address, std::string& where);
template <class T>
bool is_same_value(const void* one, const void* other);

template <class T>
inline constexpr Type kType{write_value<T>, read_value<T>, is_same_value<T>};

template <class T>
Layout layout_of() {
  static const T defaults{};
  static const auto fields = defaults.with_fields([]<class... Member>(const Member&... member) {
    return std::array<Field, sizeof...(Member)>{Field{
        &kType<Member>,
        reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&defaults)}...};
  });
  return {T::kFieldNames, fields, &defaults};
}

template <class T>
void write_value(std::string& text, const void* address) {
  const T& value = *static_cast<const T*>(address);
  if constexpr (IsRecord<T>) {
    write_record(text, layout_of<T>(), address);
  } else if constexpr (std::is_same_v<T, std::string>) {
    append_byte_string(text, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    append(text, static_cast<unsigned>(value));
  } else if constexpr (std::is_same_v<T, Millis>) {
    append(text, value.count());
  } else if constexpr (kIs<T, std::optional>) {
    value ? write_value<typename T::value_type>(text, &*value) : append(text, "null");
  } else if constexpr (kIs<T, std::vector>) {
    text += '[';
    for (const auto& element : value) {
      write_value<typename T::value_type>(text, &element);
      text += ',';
    }
    close_with(text, ']');
  } else if constexpr (kIs<T, std::map>) {
    text += '{';
    for (const auto& [key, element] : value) {
      append_byte_string(text, key);
      text += ':';
      write_value<typename T::mapped_type>(text, &element);
      text += ',';
    }
    close_with(text, '}');
  } else {
    append(text, value);
  }
}

template <class T>
bool read_number(const Json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto number = unsigned_value(json);
    value = static_cast<T>(number.value_or(0));
    return number && *number <= std::to_underlying(T::last);
  } else if constexpr (std::is_signed_v<T>) {
    const auto number = signed_value(json);
    value = static_cast<T>(number.value_or(0));
    return number && std::in_range<T>(*number);
  } else {
    const auto number = unsigned_value(json);
    value = static_cast<T>(number.value_or(0));
    return number && std::in_range<T>(*number);
  }
}

template <class T>
bool read_value(const Json& json, void* address, std::string& where) {
  T& value = *static_cast<T*>(address);
  if constexpr (IsRecord<T>) {
    return read_record(json, layout_of<T>(), address, where);
  } else if constexpr (kIs<T, std::optional>) {
    value.reset();
    return is_null(json) || read_value<typename T::value_type>(json, &value.emplace(), where);
  } else if constexpr (kIs<T, std::vector>) {
    value.clear();
    const auto add = [](void* list) -> void* { return &static_cast<T*>(list)->emplace_back(); };
    return read_list(json, kType<typename T::value_type>, address, add, where);
  } else if constexpr (kIs<T, std::map>) {
    const auto insert = [](void* map, const std::string& key) -> void* {
      return &(*static_cast<T*>(map))[key];
    };
    return read_map(json, kType<typename T::mapped_type>, address, insert, where);
  } else if constexpr (std::is_enum_v<T> || (std::is_integral_v<T> && !std::is_same_v<T, bool>)) {
    return read_number(json, value);
  } else {
    return read_scalar(json, value);
  }
}

template <class T>
bool is_same_value(const void* one, const void* other) {
  const T& first = *static_cast<const T*>(one);
  const T& second = *static_cast<const T*>(other);
  if constexpr (IsRecord<T>) {
    return is_same_record(layout_of<T>(), one, other);
  } else if constexpr (kIs<T, std::optional>) {
    return !first && !second;
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    return first.empty() && second.empty();
  } else {
    return first == second;
  }
}

template <class Message>
inline constexpr std::array<Alternative, 0> kAlternatives{};
template <class... Body>
inline constexpr std::array<Alternative, sizeof...(Body)> kAlternatives<std::variant<Body...>>{
    Alternative{Body::kTypeName, &kType<Body>, [](void* variant) -> void* {
                  return &static_cast<std::variant<Body...>*>(variant)->template emplace<Body>();
                }}...};

}  // namespace codec

template <class Message>
std::string encode(const Message& message) {
  const codec::Alternative& held = codec::kAlternatives<Message>.at(message.index());
  return codec::write_message(
      held.name, *held.type,
      std::visit([](const auto& body) -> const void* { return &body; }, message));
}

template <class Message>
Result<Message> decode(std::string_view payload) {
  Result<Message> message;
  TRY(codec::read_message(payload, codec::kAlternatives<Message>, &*message));
  return message;
}

template <class T>
std::string encode_record(const T& record) {
  std::string text;
  codec::write_value<T>(text, &record);
  return text;
}

template <class T>
Result<T> decode_record(std::string_view text) {
  T record{};
  TRY(codec::read_text(text, T::kTypeName, codec::kType<T>, &record));
  return record;
}

#define INSTANTIATE_RECORD_CODEC(Type)                   \
  template std::string encode_record<Type>(const Type&); \
  template Result<Type> decode_record<Type>(std::string_view)

#define INSTANTIATE_CODEC(Message)                      \
  template std::string encode<Message>(const Message&); \
  template Result<Message> decode<Message>(std::string_view)

}  // namespace sandboxd
