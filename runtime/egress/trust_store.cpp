#include "egress/trust_store.h"

#include <fcntl.h>

#include <cstdio>

#include "base/base64.h"
#include "base/byte_reader.h"
#include "base/files.h"
#include "base/path.h"
#include "host/certificates.h"

namespace sandboxd {
namespace {

constexpr const char* kTrustFolder = "/.sandbox-trust";
constexpr const char* kBundle = "bundle.pem";
constexpr const char* kJavaStore = "cacerts";

// In the JKS format. Java checks the closing digest only if it is given a password.
std::string java_store_of(const std::string& bundle) {
  constexpr std::uint32_t kMagic = 0xfeedfeed;
  constexpr std::uint32_t kTrustedCertificate = 2;
  constexpr std::size_t kDigestSize = 20;
  std::string entries;
  std::uint32_t count = 0;
  const auto with_size = [](const std::string& bytes, unsigned size) {
    return big_endian(bytes.size(), size) + bytes;
  };
  for (const std::string_view pem : certificates_in(bundle)) {
    const std::string_view rest = pem.substr(pem.find('\n'));
    const auto der = from_base64(rest.substr(0, rest.find('-')));
    if (!der) continue;
    entries += cat(big_endian(kTrustedCertificate, 4), with_size(cat(++count), 2), big_endian(0, 8),
                   with_size("X.509", 2), with_size(*der, 4));
  }
  return cat(big_endian(kMagic, 4), big_endian(2, 4), big_endian(count, 4), entries,
             std::string(kDigestSize, '\0'));
}

// Under a root daemon, the workload is another user.
Result<> write_public_file(const Folder& folder, const char* name, int flags,
                           std::string_view text) {
  const Fd file = TRY(folder.open_file(name, O_WRONLY | O_CREAT | flags));
  TRY(check(fchmod(file.get(), 0644), "change the mode of ", name));
  return write_all(file.get(), text);
}

}  // namespace

Result<std::vector<Mount>> TrustStore::create(const std::string& path, bool is_for_image) {
  const std::scoped_lock lock(mutex_);
  folder_ = TRY(Folder::create(path));
  TRY(check(fchmod(folder_.get(), 0755), "change the mode of ", path));
  const std::string system_file = system_authorities_file();
  bundle_ = read_file(system_file).value_or("") + '\n';
  TRY(write_public_file(folder_, kBundle, O_EXCL, bundle_));
  std::vector<Mount> mounts{
      {.target = kTrustFolder, .source = path, .source_id = id_of(TRY(stat_of(folder_.get())))}};
  // This is for the programs that read no variable.
  if (!is_for_image && !system_file.empty())
    mounts.push_back(
        {.target = system_file,
         .source = join_path(path, kBundle),
         .source_id = id_of(TRY(stat_of(TRY(folder_.open_file(kBundle, O_PATH)).get()))),
         .mode = S_IFREG | 0644});
  return mounts;
}

Result<> TrustStore::add(std::string_view certificates) {
  const std::scoped_lock lock(mutex_);
  const std::size_t before = bundle_.size();
  add_certificates(bundle_, certificates);
  has_additions_ = has_additions_ || !certificates.empty();
  if (!has_additions_ || (bundle_.size() == before && folder_.status(kJavaStore))) return {};
  // The bundle is mounted by itself too, so it must stay the same file.
  TRY(write_public_file(folder_, kBundle, O_APPEND, std::string_view(bundle_).substr(before)));
  TRY(write_public_file(folder_, "draft", O_TRUNC, java_store_of(bundle_)));
  return check(renameat(folder_.get(), "draft", folder_.get(), kJavaStore),
               "replace Java's authorities");
}

void TrustStore::set_variables(Environment& environment) const {
  if (!has_additions_) return;
  const std::string bundle = join_path(kTrustFolder, kBundle);
  for (const char* name : kAuthorityVariables) environment[name] = bundle;
  environment["npm_config_cafile"] = bundle;
  std::string& java = environment["JAVA_TOOL_OPTIONS"];
  java += cat(java.empty() ? "" : " ",
              "-Djavax.net.ssl.trustStore=", join_path(kTrustFolder, kJavaStore));
}

}  // namespace sandboxd
