#include "cli/secret_store.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

Result<std::string> secret_value_in(const std::string& name, std::string_view typed) {
  std::string value(trim(TRY(in_context(decode_text(typed), "the secret ", name)).utf8));
  if (!value.empty()) TRY(check_secret_value(name, value));
  return value;
}

}  // namespace

Result<> SecretStore::set(const std::string& name, std::string_view typed) const {
  TRY(check_secret_name(name));
  const std::string value = TRY(secret_value_in(name, typed));
  if (value.empty()) return invalid("the value is empty", "type it, or pipe it to standard input");
  TRY(Folder::create(folder_));
  return replace_file(join_path(folder_, name), value + '\n', Durability::survives_power_cut);
}

Result<std::string> SecretStore::get(const std::string& name) const {
  const std::string path = join_path(folder_, name);
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file && file.error().error_number == ENOENT) return "";
  if (!file) return fail(file.error());
  if ((TRY(stat_of(file->get())).st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return fail(ErrorKind::security, path + " is open to other users",
                "run chmod 600 " + shell_word(path));
  return secret_value_in(name, TRY(read_all(file->get())));
}

Result<> SecretStore::remove(const std::string& name) const {
  TRY(check_secret_name(name));
  if (unlink(join_path(folder_, name).c_str()) == 0) return {};
  if (errno != ENOENT) return fail_errno("remove the secret ", name);
  return fail(ErrorKind::not_found, "there is no secret " + name,
              "sandbox-ctl secret list shows them");
}

std::map<std::string, std::int64_t> SecretStore::list() const {
  std::map<std::string, std::int64_t> found;
  const Folder folder = Folder::open(folder_).value_or(Folder());
  for (const std::string& name : folder.readable_names()) {
    if (const auto status = folder.status(name); status && check_secret_name(name))
      found[name] = nanoseconds_of(status->st_mtim) / 1'000'000;
  }
  return found;
}

Result<> find_secret_values(NetworkPolicy& network, const Locations& locations) {
  for (Secret& secret : network.secrets) {
    secret.value = TRY(secret_value_in(secret.name, environment_value(secret.name.c_str())));
    if (secret.value.empty()) secret.value = TRY(SecretStore(locations).get(secret.name));
    if (secret.is_optional && !secret.value.empty()) network.allow.push_back(secret.host);
  }
  return {};
}

Result<> check_secrets_are_found(const NetworkPolicy& network) {
  for (const Secret& secret : network.secrets) {
    if (secret.value.empty() && !secret.is_optional)
      return fail(
          ErrorKind::not_found, cat("the secret ", secret.name, " has no value"),
          cat("export ", secret.name, ", or store it with sandbox-ctl secret set ", secret.name));
  }
  return {};
}

}  // namespace sandboxd
