#include "registry/docker_config.h"

#include "base/base64.h"
#include "base/document.h"
#include "base/encoding.h"
#include "base/names.h"

namespace sandboxd {
namespace {

// A key is a URL, whose path means nothing, or HOST[:PORT] with an optional part of a repository.
std::string scope_of_key(std::string_view key) {
  if (const std::size_t divider = key.find("://"); divider != std::string_view::npos) {
    key.remove_prefix(divider + 3);
    key = key.substr(0, key.find('/'));
  }
  return lowercase(key.ends_with('/') ? key.substr(0, key.size() - 1) : key);
}

// The member with the narrowest scope that holds the repository. A bare key goes before a URL.
const Node* best_member(std::span<const Node> members, const ImageReference& reference) {
  const std::string wanted = cat(reference.registry, '/', reference.repository);
  const Node* best = nullptr;
  std::pair<std::size_t, bool> best_rank;
  for (const Node& each : members) {
    const std::string scope = scope_of_key(each.key);
    const std::pair rank{scope.size(), scope == each.key};
    if (scope.empty() || !(wanted + '/').starts_with(scope + '/') || rank <= best_rank) continue;
    best = &each;
    best_rank = rank;
  }
  return best;
}

Result<std::string> optional_text(const Node& object, std::string_view name) {
  const Node* value = object.find(name);
  return value == nullptr ? "" : value->string();
}

Result<RegistryLogin> login_in(const Node& entry) {
  TRY(entry.expect(Node::Type::object));
  RegistryLogin login{TRY(optional_text(entry, "username")), TRY(optional_text(entry, "password")),
                      TRY(optional_text(entry, "identitytoken"))};
  const std::string encoded = TRY(optional_text(entry, "auth"));
  if (encoded.empty()) return login;
  const std::string pair = from_base64(encoded).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos)
    return entry.find("auth")->error("this is not USER:PASSWORD in base64", "log in again");
  login.user = pair.substr(0, colon);
  // `echo USER:PASSWORD | base64` includes a line end.
  login.password = pair.substr(colon + 1, pair.find_last_not_of("\r\n") - colon);
  return login;
}

}  // namespace

Result<DockerConfigEntry> parse_docker_config(const std::string& name, std::string_view text,
                                              const ImageReference& reference) {
  DockerConfigEntry found{.server = reference.registry};
  // Docker accepts an empty file.
  if (TRY(in_context(decode_text(text), name)).utf8.find_first_not_of(" \t\r\n") ==
      std::string::npos)
    return found;
  const Node root = TRY(parse_document(name, text));
  TRY(root.expect(Node::Type::object));
  if (const Node* entry = best_member(TRY(root.members("auths")), reference)) {
    found.login = TRY(login_in(*entry));
    if (entry->key.contains("://")) found.server = entry->key;
  }
  const Node* helper = best_member(TRY(root.members("credHelpers")), reference);
  if (helper == nullptr) helper = root.find("credsStore");
  if (helper != nullptr) found.helper = TRY(helper->string());
  // With a slash in it, the name would be a path.
  if (!found.helper.empty()) TRY(helper->locate(check_name(found.helper)));
  return found;
}

Result<RegistryLogin> parse_helper_reply(std::string_view text) {
  const Node reply = TRY(parse_document("its reply", text));
  TRY(reply.expect(Node::Type::object));
  const std::string user = TRY(optional_text(reply, "Username"));
  const std::string secret = TRY(optional_text(reply, "Secret"));
  return user == "<token>" ? RegistryLogin{.identity_token = secret} : RegistryLogin{user, secret};
}

}  // namespace sandboxd
