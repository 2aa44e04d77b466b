#pragma once

#include <git2.h>

#include <memory>

#include "base/error.h"

namespace sandboxd {

// libgit2 is used only for git's file formats. It never opens a repository, so it never reads a
// workspace's configuration.

template <class T>
using GitOwned = std::unique_ptr<T, void (*)(T*)>;

inline Result<> check_git(int status) {
  if (status >= 0) return {};
  const git_error* error = git_error_last();
  return fail(ErrorKind::file_system, error != nullptr ? error->message : "libgit2 failed");
}

inline Result<> start_libgit() {
  static const int status = git_libgit2_init();
  return check_git(status);
}

// Calls a libgit2 function that returns a new object through its first argument.
template <class T, class... Parameters>
Result<GitOwned<T>> git_make(void (*release)(T*), int (*make)(T**, Parameters...),
                             std::type_identity_t<Parameters>... arguments) {
  TRY(start_libgit());
  T* made = nullptr;
  TRY(check_git(make(&made, arguments...)));
  return GitOwned<T>(made, release);
}

}  // namespace sandboxd
