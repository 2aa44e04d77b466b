#include "host/index_logins.h"

#include <algorithm>

#include "base/base64.h"

namespace sandboxd {
namespace {

// A word may be in double quotes, and a '#' before one starts a comment.
std::vector<std::string> netrc_words(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::vector<std::string> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSpaces, at)) != std::string_view::npos;) {
    if (text[at] == '#' && (words.empty() || words.back() != "password")) {
      at = text.find('\n', at);
      continue;
    }
    const bool is_quoted = text[at] == '"';
    std::string& word = words.emplace_back();
    for (at += is_quoted ? 1 : 0; at < text.size(); ++at) {
      if (is_quoted ? text[at] == '"' : kSpaces.contains(text[at])) break;
      if (is_quoted && text[at] == '\\' && at + 1 < text.size()) ++at;
      word += text[at];
    }
    ++at;
  }
  return words;
}

}  // namespace

Environment netrc_entry(std::string_view text, const std::string& host) {
  const std::vector<std::string> words = netrc_words(text);
  Environment entry;
  bool is_wanted = false;
  for (std::size_t index = 0; index + 1 < words.size(); ++index) {
    const std::string& key = words[index];
    if (is_wanted && (key == "machine" || key == "default")) break;
    if (key == "machine") is_wanted = lowercase(words[++index]) == host;
    if (key != "login" && key != "password") continue;
    ++index;
    if (is_wanted) entry[key] = words[index];
  }
  return entry;
}

void IndexLogins::note_index(const Url& url) {
  indexes_.push_back(url);
  const std::string_view login = url.credentials;
  const std::size_t colon = std::min(login.find(':'), login.size());
  add_basic(url, percent_decoded(login.substr(0, colon)),
            percent_decoded(login.substr(std::min(colon + 1, login.size()))));
}

void IndexLogins::add_basic(const Url& url, std::string_view user, std::string_view password) {
  if (!user.empty() || !password.empty()) add(url, "Basic " + to_base64(cat(user, ':', password)));
}

void IndexLogins::add(const Url& url, std::string authorization) {
  NetworkPolicy& network = policy_.network;
  if (authorization.empty() || printable(authorization) != authorization) return;
  if (url.is_on_loopback() || url.host.contains(':') ||
      (url.scheme == "http" && !network.hosts.contains(url.host))) {
    const PolicyNote note{cat("your login to ", url.public_text(),
                              " is not used, since that is no name with TLS; give the index a name "
                              "with --add-host, or use https")};
    if (std::ranges::count(policy_.notes, note) == 0) policy_.notes.push_back(note);
    return;
  }
  const IndexLogin login{
      {url.host, url.port.value_or(url.scheme == "http" ? kHttpPort : kHttpsPort)},
      url.path,
      std::move(authorization)};
  if (std::ranges::count(network.logins, login) == 0) network.logins.push_back(login);
}

// npm takes the login of the longest //HOST/PATH that the registry starts with.
void IndexLogins::add_from_npm(const Url& registry, const Environment& values) {
  const auto value = [&](const std::string& key) {
    const auto found = values.find(key);
    return found == values.end() ? "" : found->second;
  };
  std::string place = registry.public_text().substr(registry.scheme.size() + 1);
  if (!place.ends_with('/')) place += '/';
  for (; place.size() > 2;
       place.resize(place.ends_with('/') ? place.size() - 1 : place.rfind('/') + 1)) {
    const std::string token = value(place + ":_authToken");
    const std::string encoded = value(place + ":_auth");
    const std::string password = from_base64(value(place + ":_password")).value_or("");
    if (!token.empty()) return add(registry, "Bearer " + token);
    if (!encoded.empty()) return add(registry, "Basic " + encoded);
    if (!password.empty()) return add_basic(registry, value(place + ":username"), password);
  }
}

void IndexLogins::finish() {
  const std::vector<std::string> texts =
      settings_.texts(settings_.variable({"NETRC"}).empty() ? "~/.netrc" : "$NETRC");
  for (const Url& url : texts.empty() ? std::vector<Url>{} : indexes_) {
    Environment entry = netrc_entry(texts.front(), url.host);
    add_basic(url, entry["login"], entry["password"]);
  }
}

}  // namespace sandboxd
