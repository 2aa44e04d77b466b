#pragma once

#include <string_view>
#include <tuple>

// Lists a struct's fields once, which makes it comparable and lets wire/codec.h carry it.
#define RECORD(Type, ...)                                             \
  static constexpr std::string_view kTypeName = #Type;                \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__;       \
  [[nodiscard]] auto fields() { return std::tie(__VA_ARGS__); }       \
  [[nodiscard]] auto fields() const { return std::tie(__VA_ARGS__); } \
  bool operator==(const Type&) const = default;
