#include "store/store.h"

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

Result<> upgrade_state_folder(const std::string& state_folder) {
  const std::string path = join_path(state_folder, "format");
  const auto text = read_file(path);
  const bool is_new = !text && text.error().error_number == ENOENT;
  const std::uint64_t format =
      is_new ? 1 : parse_number<std::uint64_t>(trim(TRY(text))).value_or(0);
  if (format == kStateFormat) return {};
  if (format == 0) {
    return fail(ErrorKind::file_system, path + " is damaged: it should hold the state's format",
                cat("unless a newer sandboxd has used this state, mend it with: echo ",
                    kStateFormat, " >", shell_word(path)));
  }
  if (format > kStateFormat) {
    return fail(ErrorKind::conflict,
                cat("the state in ", state_folder, " has format '", format,
                    "', and this version reads format ", kStateFormat),
                "upgrade sandboxd, or set SANDBOX_HOME to another folder");
  }
  // Format 1 has the same folders, and each of its files is migrated as it is read.
  return replace_file(path, cat(kStateFormat, '\n'), Durability::survives_power_cut);
}

}  // namespace sandboxd
