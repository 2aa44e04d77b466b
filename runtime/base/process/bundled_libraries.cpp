#include "base/process/bundled_libraries.h"

#include <fcntl.h>
#include <link.h>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// A folder of that name is not enough: beside any other build, a workload may have made it.
std::string loaded_bundle() {
  std::string found;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* result) {
        const std::string folder = parent_of(library->dlpi_name);
        if (!folder.ends_with("/sandboxd-libraries")) return 0;
        *static_cast<std::string*>(result) = folder;
        return 1;
      },
      &found);
  return found;
}

Result<BundledLibraries> open_bundle() {
  constexpr int kLowestNumber = 10;
  const std::string path = loaded_bundle();
  if (path.empty()) return BundledLibraries{};
  const Fd opened = TRY(open_file(path, O_PATH | O_DIRECTORY));
  Fd folder = TRY(own(fcntl(opened.get(), F_DUPFD_CLOEXEC, kLowestNumber), "open ", path));
  std::string variable = "LD_LIBRARY_PATH=" + folder.proc_path();
  return BundledLibraries{std::move(folder), {std::move(variable)}};
}

}  // namespace

const Result<BundledLibraries>& bundled_libraries() {
  static const Result<BundledLibraries> bundle = open_bundle();
  return bundle;
}

}  // namespace sandboxd
