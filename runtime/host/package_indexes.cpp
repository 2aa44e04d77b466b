#include "host/package_indexes.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "policy/address.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// Flattens cargo's inline tables: `NAME = {index = "URL"}` becomes the key NAME.index.
Environment without_inline_tables(const Environment& values) {
  Environment flat;
  for (const auto& [key, value] : values) {
    if (!value.starts_with('{')) flat[key] = value;
    for (const std::string_view member :
         split(value.starts_with('{') ? std::string_view(value).substr(1) : "", ',')) {
      const auto parts = split(member, member.contains('"') ? '"' : '\'');
      if (parts.size() > 1)
        flat[cat(key, '.', trim(parts[0].substr(0, parts[0].find('='))))] = parts[1];
    }
  }
  return flat;
}

// Returns the text between each <name> and </name>.
std::vector<std::string_view> elements(std::string_view xml, std::string_view name) {
  const std::string opening = cat('<', name, '>');
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = xml.find('<', at)) != std::string_view::npos; ++at) {
    if (xml.substr(at).starts_with("<!--")) at = std::min(xml.find("-->", at), xml.size());
    if (!xml.substr(at).starts_with(opening)) continue;
    at += opening.size();
    found.push_back(trim(xml.substr(at, xml.find(cat("</", name, '>'), at) - at)));
  }
  return found;
}

class Indexes {
 public:
  Indexes(Policy& policy, const PackageSettings& settings) : policy_(policy), settings_(settings) {}

  void add_pip() {
    Environment values = settings_.values(
        {"/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
         "$XDG_CONFIG_HOME/pip/pip.conf", "$VIRTUAL_ENV/pip.conf", "$PIP_CONFIG_FILE"});
    const auto setting = [&](std::string key, const char* variable) {
      std::string value = settings_.variable({variable});
      for (int spelling = 0; spelling < 2; ++spelling, std::ranges::replace(key, '-', '_')) {
        for (const char* section : {"install.", "global."}) {
          if (value.empty()) value = values[section + key];
        }
      }
      return value;
    };
    const std::string index = setting("index-url", "PIP_INDEX_URL");
    set("PIP_INDEX_URL", allow_urls(index));
    set("PIP_EXTRA_INDEX_URL", allow_urls(setting("extra-index-url", "PIP_EXTRA_INDEX_URL")));
    set("PIP_TRUSTED_HOST", setting("trusted-host", "PIP_TRUSTED_HOST"));
    set_certificate("PIP_CERT", setting("cert", "PIP_CERT"));
    const auto built_in = [&](std::string_view marker) {
      return settings_.built_in(
          "python3",
          {"../lib/python3*/*-packages/pip/_internal/models/index.py",
           "../versions/3*/lib/python3*/site-packages/pip/_internal/models/index.py"},
          marker);
    };
    const std::string default_host = built_in("PyPI = PackageIndex(");
    if (index.empty()) allow_host(default_host);
    if (!default_host.empty() && policy_.network.allows(default_host, kHttpsPort))
      allow_host(built_in("file_storage_domain=\""));
  }

  void add_npm() {
    Environment values = settings_.values({"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
                                           "~/.npmrc", "$NPM_CONFIG_USERCONFIG"});
    if (std::string named = settings_.variable({"npm_config_registry", "NPM_CONFIG_REGISTRY"});
        !named.empty())
      values["registry"] = std::move(named);
    std::string file;
    for (const auto& [key, value] : values) {
      if (key == "registry" || (key.starts_with('@') && key.ends_with(":registry")))
        file += cat(key, '=', allow_urls(expanded(value)), '\n');
    }
    if (!file.empty()) policy_.generated_files[join_path(settings_.home(), ".npmrc")] = file;
    if (!values.contains("registry")) {
      allow_host(
          settings_.built_in("npm",
                             {"../node_modules/@npmcli/config/lib/definitions/definitions.js",
                              "../lib/utils/config/definitions.js"},
                             "'registry', {"));
    }
    set_certificate("npm_config_cafile", values["cafile"]);
    set_certificate("NODE_EXTRA_CA_CERTS", settings_.variable({"NODE_EXTRA_CA_CERTS"}));
  }

  void add_cargo() {
    const Environment values = without_inline_tables(
        settings_.values({"~/.cargo/config", "~/.cargo/config.toml", "$CARGO_HOME/config.toml"}));
    const bool is_replaced = values.contains("source.crates-io.replace-with");
    std::string file;
    for (const auto& [key, value] : values) {
      const std::string field = key.substr(key.rfind('.') + 1);
      const bool is_place = field == "registry" || field == "index" || field == "directory" ||
                            field == "replace-with";
      if (!is_place || (!key.starts_with("source.") && !key.starts_with("registries."))) continue;
      const std::string_view protocol = value.starts_with("sparse+") ? "sparse+" : "";
      file += cat(key, " = \"", protocol, allow_urls(value.substr(protocol.size())), "\"\n");
    }
    // cargo looks for .cargo/config.toml in every parent of the project, including the root.
    if (!file.empty()) policy_.generated_files["/.cargo/config.toml"] = file;
    const std::string default_host =
        is_replaced ? ""
                    : settings_.built_in("cargo",
                                         {"$RUSTUP_HOME/toolchains/*/bin/cargo",
                                          "~/.rustup/toolchains/*/bin/cargo", "./cargo"},
                                         "sparse+https://");
    // The index serves downloads from another host in the same domain.
    if (std::ranges::count(default_host, '.') > 1)
      policy_.network.allow.push_back(
          {cat('*', default_host.substr(default_host.find('.'))), kHttpsPort, true});
  }

  void add_go() {
    Environment values =
        settings_.values({"~/.config/go/env", "$XDG_CONFIG_HOME/go/env", "$GOENV"});
    const auto setting = [&](const char* name) {
      const std::string value = settings_.variable({name});
      return value.empty() ? values[name] : value;
    };
    const auto built_in = [&](const char* marker) {
      return settings_.built_in("go", {"../go.env"}, marker);
    };
    const std::string proxies = setting("GOPROXY");
    set("GOPROXY", allow_urls(proxies, ",|"));
    if (proxies.empty()) allow_host(built_in("\nGOPROXY="));
    for (const char* name : {"GOSUMDB", "GONOSUMDB", "GOPRIVATE"}) set(name, setting(name));
    if (setting("GOSUMDB").empty()) allow_host(built_in("\nGOSUMDB="));
  }

  void add_maven() {
    std::string mirrors;
    for (const std::string& text : settings_.texts("~/.m2/settings.xml")) {
      const auto first = [](std::string_view xml, const char* name) {
        const auto found = elements(xml, name);
        return found.empty() ? std::string_view() : found.front();
      };
      for (const std::string_view mirror : elements(text, "mirror")) {
        mirrors +=
            cat("<mirror><id>", first(mirror, "id"), "</id><mirrorOf>", first(mirror, "mirrorOf"),
                "</mirrorOf><url>", allow_urls(first(mirror, "url")), "</url></mirror>\n");
      }
    }
    if (!mirrors.empty())
      policy_.generated_files[join_path(settings_.home(), ".m2/settings.xml")] =
          cat("<settings><mirrors>\n", mirrors, "</mirrors></settings>\n");
  }

  // The sandbox sees these files anyway, so one that contains a login is covered by a copy without
  // it.
  void add_apt() {
    for (const char* pattern : {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list",
                                "/etc/apt/sources.list.d/*.sources", "/etc/apt/mirrors/*.list"}) {
      for (const std::string& file : settings_.files(pattern))
        cover_apt_source(file, read_file(file).value_or(""));
    }
  }

 private:
  // Allows each URL in `text`, and returns the text with credentials removed. A word that does not
  // parse as a URL is kept, so that no package manager falls back to its default index. If such a
  // word may contain a login, it is replaced with an invalid URL.
  std::string allow_urls(std::string_view text, std::string_view dividers = kBlanks) {
    std::string shown;
    while (!text.empty()) {
      const std::string_view word = text.substr(0, text.find_first_of(dividers));
      const auto url = Url::parse(word);
      if (url) open(*url);
      const std::string_view unread = word.contains('@') ? "https://unreadable.invalid/" : word;
      shown += cat(url ? url->public_text() : unread, text.substr(word.size(), 1));
      text.remove_prefix(std::min(text.size(), word.size() + 1));
    }
    return shown;
  }

  void open(const Url& url) {
    if (const auto address = Address::parse(url.host);
        url.host == "localhost" || (address && address->is_loopback())) {
      policy_.network.host_ports.push_back(
          url.port.value_or(url.scheme == "http" ? kHttpPort : kHttpsPort));
    } else if (!url.host.contains(':')) {
      policy_.network.allow.push_back({url.host, url.port.value_or(0), true});
    }
  }

  // Expands npm's ${NAME} variables.
  [[nodiscard]] std::string expanded(std::string text) const {
    for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos &&
                             text.find('}', at) != std::string::npos;) {
      const std::size_t size = text.find('}', at) - at;
      const std::string value = settings_.variable({text.substr(at + 2, size - 2).c_str()});
      text.replace(at, size + 1, value);
      at += value.size();
    }
    return text;
  }

  void cover_apt_source(const std::string& file, std::string_view text) {
    std::string shown;
    for (std::string_view line; !text.empty();
         text.remove_prefix(std::min(text.size(), line.size() + 1))) {
      line = text.substr(0, text.find('\n'));
      const std::string_view setting = line.substr(0, line.find('#'));
      if (!line.starts_with('#')) shown += allow_urls(setting) + '\n';
      if (line.find('@', line.find("://")) != std::string_view::npos &&
          policy_.image.rootfs.empty())
        policy_.generated_files[file];
    }
    if (policy_.generated_files.contains(file)) policy_.generated_files[file] = shown;
  }

  void allow_host(const std::string& host) {
    if (host.contains('.')) allow_urls(cat("https://", host, ':', kHttpsPort));
  }

  void set(const char* variable, const std::string& value) {
    if (!value.empty()) policy_.set_variables.try_emplace(variable, value);
  }

  // CA certificates are public, but a file that also contains a private key is not passed in.
  void set_certificate(const char* variable, const std::string& path) {
    const std::vector<std::string> texts = path.starts_with('/') || path.starts_with('~')
                                               ? settings_.texts(path)
                                               : std::vector<std::string>{};
    if (texts.empty() || texts.front().contains("PRIVATE KEY")) return;
    const std::string file = absolute_path(expand_home(path, settings_.home()), "/");
    if (policy_.image.rootfs.empty() && (is_within(file, "/etc") || is_within(file, "/usr"))) {
      set(variable, file);
    } else {
      policy_.grants.push_back({file, cat("/.certificates/", variable)});
      set(variable, policy_.grants.back().target);
    }
  }

  Policy& policy_;
  const PackageSettings& settings_;
};

}  // namespace

void allow_package_indexes(Policy& policy, const PackageSettings& settings) {
  Indexes indexes(policy, settings);
  indexes.add_pip();
  indexes.add_npm();
  indexes.add_cargo();
  indexes.add_go();
  indexes.add_maven();
  indexes.add_apt();
}

}  // namespace sandboxd
