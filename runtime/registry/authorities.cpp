#include "registry/authorities.h"

#include <set>

#include "base/environment.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "host/certificates.h"

namespace sandboxd {

Result<std::string> authorities_for(const std::string& registry) {
  std::set<std::string> certificates;
  const auto add_file = [&](const std::string& path) -> Result<> {
    const std::vector<std::string> found = certificates_in(TRY(read_file(path)));
    if (found.empty()) return invalid(path + " has no certificate in PEM");
    certificates.insert(found.begin(), found.end());
    return {};
  };
  best_effort(add_file(system_authorities_file()));
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const std::string path = environment_value(variable); !path.empty())
      TRY(in_context(add_file(path), variable));
  }
  const auto add_folder = [&](const std::string& path, std::string_view ending) {
    for (const std::string& name : Folder::open(path).value_or(Folder()).readable_names()) {
      if (name.ends_with(ending)) best_effort(add_file(join_path(path, name)));
    }
  };
  const std::string folders = environment_value("SSL_CERT_DIR");
  for (const std::string_view folder : split(folders, ':')) add_folder(std::string(folder), "");
  // The folder's other files are a client's certificate and key.
  add_folder("/etc/docker/certs.d/" + registry, ".crt");
  return join(certificates, "");
}

}  // namespace sandboxd
