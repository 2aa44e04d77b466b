// How records are written to disk. Each file is a JSON object with a "version", and each format
// lists its own fields in a function `list_fields(Fields&, Record&)`. So renaming a member,
// changing its default or reordering an enum changes nothing that a user has stored.
//
// A field that a file lacks is read as zero or empty, never as the member's default. A field that
// the format does not list is an error, since writing the record back would lose it.
#pragma once

#include <functional>

#include "base/json.h"
#include "base/units.h"

namespace sandboxd {

// Rewrites a parsed file from one version to the next.
using Migration = void (*)(Json& file);

// Reads or writes the fields of one JSON object. The same list of fields serves both directions.
class Fields {
 public:
  template <class T>
  void operator()(const char* name, T& value) {
    if (text_ != nullptr) {
      write_name(name);
      write(value);
    } else if (!read(take(name), value)) {
      reject(name);
    }
  }

  // Leaves the field out when it is zero or empty, for files that have a row for each path.
  template <class T>
  void sparse(const char* name, T& value) {
    if (text_ == nullptr || value != T{}) (*this)(name, value);
  }

  // Stores an enum by name.
  template <class Enum>
  void choice(const char* name, Enum& value,
              std::initializer_list<std::pair<Enum, std::string_view>> names) {
    std::string word;
    for (const auto& [known, spelling] : names) {
      if (known == value) word = spelling;
    }
    (*this)(name, word);
    if (text_ != nullptr) return;
    for (const auto& [known, spelling] : names) {
      if (spelling != word) continue;
      value = known;
      return;
    }
    reject(name);
  }

  // The current version is one more than the number of migrations.
  template <class Record>
  [[nodiscard]] static std::string write_file(const Record& record,
                                              std::span<const Migration> migrations) {
    std::string text = cat(R"({"version":)", migrations.size() + 1);
    Fields fields(&text);
    // Writing changes nothing, though it shares its list of fields with reading.
    list_fields(fields, const_cast<Record&>(record));  // NOLINT(*-const-cast)
    return text += "}\n";
  }

  template <class Record>
  static Result<Record> read_file(std::string_view text, std::span<const Migration> migrations) {
    Record record;
    TRY(parse(text, migrations,
              [&](Fields& fields, const Json& file) { return fields.read(file, record); }));
    return record;
  }

 private:
  template <class T, template <class...> class Template>
  static constexpr bool kIs =
      requires(T value) { []<class... Parts>(const Template<Parts...>&) {}(value); };

  explicit Fields(std::string* text) : text_(text) {}

  template <class T>
  void write(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      append_byte_string(*text_, value);
    } else if constexpr (std::is_same_v<T, bool>) {
      *text_ += value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      append(*text_, value);
    } else if constexpr (std::is_same_v<T, Millis>) {
      append(*text_, value.count());
    } else if constexpr (kIs<T, std::optional>) {
      value ? write(*value) : append(*text_, "null");
    } else if constexpr (kIs<T, std::vector>) {
      *text_ += '[';
      for (auto& element : value) {
        if (!text_->ends_with('[')) *text_ += ',';
        write(element);
      }
      *text_ += ']';
    } else if constexpr (kIs<T, std::map>) {
      *text_ += '{';
      for (auto& [key, element] : value) {
        write_name(key);
        write(element);
      }
      *text_ += '}';
    } else {
      *text_ += '{';
      list_fields(*this, value);
      *text_ += '}';
    }
  }

  template <class T>
  bool read(const Json& json, T& value) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> number = 0;
      const bool fits = read_scalar(json, number) && std::in_range<T>(number);
      value = static_cast<T>(number);
      return fits;
    } else if constexpr (requires { read_scalar(json, value); }) {
      return read_scalar(json, value);
    } else if constexpr (kIs<T, std::optional>) {
      value.reset();
      return is_absent(json) || read(json, value.emplace());
    } else if constexpr (kIs<T, std::vector>) {
      value.clear();
      return read_list(json,
                       [&](const Json& element) { return read(element, value.emplace_back()); });
    } else if constexpr (kIs<T, std::map>) {
      value.clear();
      return read_map(json, [&](const std::string& key, const Json& element) {
        return read(element, value[key]);
      });
    } else {
      return read_object(json, [&](Fields& fields) { list_fields(fields, value); });
    }
  }

  static Result<> parse(std::string_view text, std::span<const Migration> migrations,
                        const std::function<bool(Fields&, const Json&)>& read_record);
  static bool is_absent(const Json& json);
  static bool read_scalar(const Json& json, std::string& value);
  static bool read_scalar(const Json& json, bool& value);
  static bool read_scalar(const Json& json, std::int64_t& value);
  static bool read_scalar(const Json& json, std::uint64_t& value);
  static bool read_scalar(const Json& json, double& value);
  static bool read_scalar(const Json& json, Millis& value);
  static bool read_list(const Json& json, const std::function<bool(const Json&)>& add);
  static bool read_map(const Json& json,
                       const std::function<bool(const std::string&, const Json&)>& add);
  bool read_object(const Json& json, const std::function<void(Fields&)>& list);
  const Json& take(const char* name);
  void reject(std::string_view name);
  void write_name(std::string_view name);

  // Null when reading.
  std::string* text_;
  const Json* object_ = nullptr;
  std::vector<std::string_view> listed_;
  // The path to the first field that could not be read.
  std::string problem_;
  bool failed_ = false;
};

// For migrations from version 1, in which a file left out the values that were then the defaults.
void fill_in(Json& object, const char* name, const Json& value);
// Version 1 stored an enum as its place in this list, and left out the one at `usual`.
void name_the_number(Json& object, const char* name, std::initializer_list<const char*> names,
                     std::size_t usual = 0);

}  // namespace sandboxd
