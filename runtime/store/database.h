#pragma once

#include <sqlite3.h>

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"

namespace sandboxd {

// A SQLite connection, for one thread at a time. Values reach it only as bound parameters.
class Database {
 public:
  using Value = std::variant<std::int64_t, double, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const {
      return sqlite3_column_int64(statement_, column);
    }
    [[nodiscard]] double real(int column) const {
      return sqlite3_column_double(statement_, column);
    }
    [[nodiscard]] std::string text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static Result<std::unique_ptr<Database>> open(const std::string& path);

  // `visit` gets each row, until it gives false.
  Result<> run(const std::string& sql, const std::vector<Value>& parameters = {},
               const std::function<bool(const Row&)>& visit = {});
  [[nodiscard]] bool is_damaged() const { return damaged_; }

 private:
  Failure failure();

  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_{nullptr, sqlite3_close_v2};
  bool damaged_ = false;
};

}  // namespace sandboxd
