#include "store/database.h"

namespace sandboxd {

std::string Database::Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr
             ? ""
             : std::string(bytes,
                           static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
}

Result<std::unique_ptr<Database>> Database::open(const std::string& path) {
  auto database = std::make_unique<Database>();
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(path.c_str(), &handle);
  database->handle_.reset(handle);
  if (status != SQLITE_OK) return database->failure();
  sqlite3_busy_timeout(handle, 2000);
  return database;
}

Failure Database::failure() {
  const int code = sqlite3_errcode(handle_.get());
  damaged_ = damaged_ || code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  return fail(ErrorKind::file_system, cat("the journal: ", sqlite3_errmsg(handle_.get())));
}

Result<> Database::run(const std::string& sql, const std::vector<Value>& parameters,
                       const std::function<bool(const Row&)>& visit) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    return failure();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                         sqlite3_finalize);
  for (int number = 1; const Value& value : parameters) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      sqlite3_bind_text(statement, number++, text->empty() ? "" : text->data(),
                        static_cast<int>(text->size()), nullptr);
    } else if (const auto* real = std::get_if<double>(&value)) {
      sqlite3_bind_double(statement, number++, *real);
    } else {
      sqlite3_bind_int64(statement, number++, std::get<std::int64_t>(value));
    }
  }
  int status = 0;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    if (visit && !visit(Row(statement))) return {};
  }
  return status == SQLITE_DONE ? Result<>() : failure();
}

}  // namespace sandboxd
