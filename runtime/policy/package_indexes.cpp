#include "policy/package_indexes.h"

#include <algorithm>

#include "base/path.h"
#include "policy/address.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kDividers = " \t\r\n,|";
  std::vector<std::string_view> words;
  for (std::size_t begin = 0;
       (begin = text.find_first_not_of(kDividers, begin)) != std::string_view::npos;
       begin += words.back().size())
    words.push_back(text.substr(begin, text.find_first_of(kDividers, begin) - begin));
  return words;
}

// What stands between each <name> and </name>.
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
    set("PIP_INDEX_URL", open_all(index, " "));
    set("PIP_EXTRA_INDEX_URL", open_all(setting("extra-index-url", "PIP_EXTRA_INDEX_URL"), " "));
    set("PIP_TRUSTED_HOST", setting("trusted-host", "PIP_TRUSTED_HOST"));
    set_certificate("PIP_CERT", setting("cert", "PIP_CERT"));
    const auto built_in = [&](std::string_view marker) {
      return settings_.built_in(
          "python3",
          {"../lib/python3*/*-packages/pip/_internal/models/index.py",
           "../versions/3*/lib/python3*/site-packages/pip/_internal/models/index.py"},
          marker);
    };
    const std::string usual = built_in("PyPI = PackageIndex(");
    if (index.empty()) open_host(usual);
    if (!usual.empty() && policy_.network.allows(usual, kHttpsPort))
      open_host(built_in("file_storage_domain=\""));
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
        file += cat(key, '=', open_all(value, " "), '\n');
    }
    if (!file.empty()) policy_.generated_files[join_path(settings_.home(), ".npmrc")] = file;
    if (!values.contains("registry")) {
      open_host(settings_.built_in("npm",
                                   {"../node_modules/@npmcli/config/lib/definitions/definitions.js",
                                    "../lib/utils/config/definitions.js"},
                                   "'registry', {"));
    }
    set_certificate("npm_config_cafile", values["cafile"]);
    set_certificate("NODE_EXTRA_CA_CERTS", settings_.variable({"NODE_EXTRA_CA_CERTS"}));
  }

  void add_cargo() {
    std::string file;
    bool is_replaced = false;
    for (const auto& [key, value] :
         settings_.values({"~/.cargo/config", "~/.cargo/config.toml", "$CARGO_HOME/config.toml"})) {
      if (!key.starts_with("source.") && !key.starts_with("registries.")) continue;
      is_replaced = is_replaced || key == "source.crates-io.replace-with";
      const std::string_view protocol = value.starts_with("sparse+") ? "sparse+" : "";
      if (key.ends_with(".replace-with")) {
        file += cat(key, " = \"", value, "\"\n");
      } else if (const std::string url = key.ends_with(".registry") || key.ends_with(".index")
                                             ? open_all(value.substr(protocol.size()), " ")
                                             : "";
                 !url.empty()) {
        file += cat(key, " = \"", protocol, url, "\"\n");
      }
    }
    // cargo reads this from each folder above the project.
    if (!file.empty()) policy_.generated_files["/.cargo/config.toml"] = file;
    const std::string usual =
        is_replaced ? ""
                    : settings_.built_in("cargo",
                                         {"$RUSTUP_HOME/toolchains/*/bin/cargo",
                                          "~/.rustup/toolchains/*/bin/cargo", "./cargo"},
                                         "sparse+https://");
    // The index names another host of its own domain for the downloads.
    if (std::ranges::count(usual, '.') > 1)
      policy_.network.allow.push_back({cat('*', usual.substr(usual.find('.'))), kHttpsPort, true});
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
    set("GOPROXY", open_all(proxies, ","));
    if (proxies.empty()) open_host(built_in("\nGOPROXY="));
    for (const char* name : {"GOSUMDB", "GONOSUMDB", "GOPRIVATE"}) set(name, setting(name));
    if (setting("GOSUMDB").empty()) open_host(built_in("\nGOSUMDB="));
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
                "</mirrorOf><url>", open_all(first(mirror, "url"), " "), "</url></mirror>\n");
      }
    }
    if (!mirrors.empty())
      policy_.generated_files[join_path(settings_.home(), ".m2/settings.xml")] =
          cat("<settings><mirrors>\n", mirrors, "</mirrors></settings>\n");
  }

  // The sandbox has these files anyway.
  void add_apt() {
    for (const char* pattern : {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list",
                                "/etc/apt/sources.list.d/*.sources", "/etc/apt/mirrors/*.list"}) {
      for (const std::string& text : settings_.texts(pattern)) {
        for (const std::string_view line : split(text, '\n'))
          open_all(line.substr(0, line.find('#')), " ");
      }
    }
  }

 private:
  // Gives the URLs in `text`, as the sandbox may know them.
  std::string open_all(std::string_view text, std::string_view divider) {
    std::vector<std::string> opened;
    for (const std::string_view word : words_of(text)) {
      const auto url = Url::parse(word);
      if (!url) continue;
      const std::uint16_t port = url->port.value_or(url->scheme == "http" ? kHttpPort : kHttpsPort);
      if (const auto address = Address::parse(url->host);
          url->host == "localhost" || (address && address->is_loopback())) {
        policy_.network.host_ports.push_back(port);
      } else if (!url->host.contains(':')) {
        policy_.network.allow.push_back({url->host, url->port.value_or(0), true});
      }
      opened.push_back(url->public_text());
    }
    return join(opened, divider);
  }

  void open_host(const std::string& host) {
    if (host.contains('.')) open_all(cat("https://", host, ':', kHttpsPort), "");
  }

  void set(const char* variable, const std::string& value) {
    if (!value.empty()) policy_.set_variables.try_emplace(variable, value);
  }

  // Authorities are public. A file that holds a key as well is not passed in.
  void set_certificate(const char* variable, const std::string& path) {
    const std::vector<std::string> texts = path.starts_with('/') || path.starts_with('~')
                                               ? settings_.texts(path)
                                               : std::vector<std::string>{};
    if (texts.empty() || texts.front().contains("PRIVATE KEY")) return;
    const std::string file = absolute_path(expand_home(path, settings_.home()), "/");
    if (is_within(file, "/etc") || is_within(file, "/usr")) {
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
