#include "base/error.h"

#include <system_error>

namespace sandboxd {

std::string shortened(std::string text) {
  constexpr std::size_t kLongest = 4096;
  constexpr std::size_t kKeptAtEachEnd = 600;
  if (text.size() <= kLongest) return text;
  const std::size_t cut = text.size() - (2 * kKeptAtEachEnd);
  return text.replace(kKeptAtEachEnd, cut, cat("[... ", cut, " bytes ...]"));
}

Error Error::while_doing(std::string_view context) const {
  Error result = *this;
  result.message = cat(context, ": ", message);
  return result;
}

Error Error::with_remedy(std::string text) const {
  Error result = *this;
  result.remedy = std::move(text);
  return result;
}

Error Error::as(ErrorKind new_kind) const {
  Error result = *this;
  result.kind = new_kind;
  return result;
}

std::string Error::describe() const {
  return printable(cat(shortened(message), remedy.empty() ? "" : "; ", shortened(remedy)));
}

Failure fail(Error error) {
  error.message = shortened(std::move(error.message));
  return Failure(std::move(error));
}

Failure fail(ErrorKind kind, std::string message, std::string remedy) {
  return fail(Error{.kind = kind, .message = std::move(message), .remedy = std::move(remedy)});
}

Failure invalid(std::string message, std::string remedy) {
  return fail(ErrorKind::invalid_argument, std::move(message), std::move(remedy));
}

Failure fail_with_errno(int error_number, std::string_view action) {
  ErrorKind kind = ErrorKind::file_system;
  if (error_number == ENOENT) kind = ErrorKind::not_found;
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG ||
      error_number == EMFILE || error_number == ENOMEM) {
    kind = ErrorKind::resource_limit;
  }
  return fail(Error{.kind = kind,
                    .message = cat(action, ": ", std::generic_category().message(error_number)),
                    .error_number = error_number});
}

}  // namespace sandboxd
