#pragma once

#include <string_view>

// Lists a struct's fields once, which makes it comparable and lets ipc/codec.h send it. It has no
// effect on what is stored: each disk format lists its own fields.
#define RECORD(Type, ...)                                       \
  static constexpr std::string_view kTypeName = #Type;          \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  template <class Visitor>                                      \
  auto with_fields(Visitor visitor) const {                     \
    return visitor(__VA_ARGS__);                                \
  }                                                             \
  bool operator==(const Type&) const = default;
