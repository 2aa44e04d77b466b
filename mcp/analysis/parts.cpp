#include "mcp/analysis/parts.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "mcp/analysis/ranking.h"

namespace sandboxd::analysis {
namespace {

std::string shown_path(const std::string& path) { return path.empty() ? "." : path; }

Json with_inner_list(Json item, const char* key, const Listing& list, std::size_t most_bytes) {
  item[key] = list.page(0, kUnbounded, most_bytes);
  if (item[key].size() < list.size) item["more"] = list.size - item[key].size();
  return item;
}

Listing list_module_paths(const Tree& tree, std::vector<ModuleId> modules) {
  return list_of(std::move(modules),
                 [&tree](ModuleId module) { return Json(shown_path(path_of(tree, module))); });
}

Listing list_of_json(std::vector<Json> items, bool by_name) {
  return list_of(std::move(items), std::identity{}, by_name);
}

}  // namespace

Listing list_texts(std::vector<std::string> texts) {
  return list_of(std::move(texts), [](const std::string& text) { return Json(text); });
}

Listing list_languages(const Codebase& codebase) {
  struct Total {
    const Language* language = nullptr;
    std::uint64_t files = 0;
    std::uint64_t code = 0;
    std::uint64_t comments = 0;
    std::uint64_t blanks = 0;
  };
  std::vector<Total> totals(codebase.languages.all().size());
  for (const File& file : codebase.tree.files) {
    if (file.language() == nullptr) continue;
    Total& total = totals[file.language()->number];
    total.language = file.language();
    ++total.files;
    total.code += file.content->facts.counts.code;
    total.comments += file.content->facts.counts.comments;
    total.blanks += file.content->facts.counts.blanks;
  }
  std::erase_if(totals, [](const Total& total) { return total.files == 0; });
  std::ranges::stable_sort(totals, std::greater{}, &Total::code);
  const auto describe = [](const Total& total) {
    return Json{{"name", total.language->name},
                {"files", total.files},
                {"code", total.code},
                {"comments", total.comments},
                {"blanks", total.blanks}};
  };
  return list_of(std::move(totals), describe, true);
}

Listing list_dependencies(const Codebase& codebase) {
  using Declared = std::pair<const Manifest*, const Dependency*>;
  std::vector<Declared> all;
  for (const Manifest& manifest : codebase.manifests) {
    std::set<std::array<std::string_view, 3>> seen;
    for (const Dependency& one : manifest.dependencies) {
      if (seen.insert({one.name, one.version, one.scope}).second) all.emplace_back(&manifest, &one);
    }
  }
  return list_of(std::move(all), [](const Declared& declared) {
    const auto& [manifest, dependency] = declared;
    return Json{{"name", dependency->name},
                {"version", dependency->version},
                {"scope", dependency->scope},
                {"file", manifest->path}};
  });
}

Listing list_frameworks(const Codebase& codebase) {
  const Subject subject = codebase.as_subject();
  std::vector<Json> found;
  for (const Sign& sign : codebase.rules.frameworks) {
    if (const auto paths = sign.when.evidence(subject))
      found.push_back({{"name", sign.name}, {"kind", sign.kind}, {"file", paths->at(0)}});
  }
  return list_of_json(std::move(found), true);
}

Listing list_layouts(const Codebase& codebase) {
  const Subject subject = codebase.as_subject();
  std::vector<Json> found;
  for (const Sign& sign : codebase.rules.layouts) {
    if (const auto paths = sign.when.evidence(subject))
      found.push_back({{"name", sign.name}, {"kind", sign.kind}, {"evidence", *paths}});
  }
  return list_of_json(std::move(found), true);
}

Listing list_build_systems(const Codebase& codebase) {
  std::set<const BuildRule*> seen;
  std::vector<Json> found;
  for (const Project& project : codebase.projects) {
    if (!seen.insert(project.rule).second) continue;
    found.push_back(
        {{"name", project.rule->name}, {"kind", project.rule->kind}, {"file", project.evidence}});
  }
  return list_of_json(std::move(found), true);
}

Json describe_commands(const Commands& commands) {
  Json described = Json::object();
  for (std::size_t step = 0; step < kSteps.size(); ++step) {
    if (!commands[step].empty()) described[kSteps[step]] = commands[step];
  }
  return described;
}

Listing list_projects(const Codebase& codebase, std::size_t inner_bytes) {
  return {codebase.projects.size(), [&codebase, inner_bytes](std::size_t index) {
            const Project& project = codebase.projects[index];
            // Discarded: building the commands for the whole tree gave the same warnings.
            Warnings repeated;
            Json item{{"folder", shown_path(project.folder)},
                      {"build_system", project.rule->name},
                      {"commands",
                       describe_commands(commands_for({&project, 1}, inner_bytes, repeated))}};
            if (!project.name.empty()) item["name"] = project.name;
            return item;
          }};
}

Listing list_modules(const Codebase& codebase, std::size_t inner_bytes) {
  return list_of(codebase.graph.modules, [&codebase, inner_bytes](ModuleId module) {
    return with_inner_list(
        {{"module", shown_path(path_of(codebase.tree, module))},
         {"dependants", codebase.graph.dependants[module]}},
        "imports", list_module_paths(codebase.tree, codebase.graph.imports[module]), inner_bytes);
  });
}

Listing list_most_depended_on(const Codebase& codebase) {
  const auto dependants = [&codebase](ModuleId module) {
    return codebase.graph.dependants[module];
  };
  std::vector<ModuleId> modules;
  std::ranges::copy_if(codebase.graph.modules, std::back_inserter(modules), dependants);
  std::ranges::stable_sort(modules, std::greater{}, dependants);
  return list_of(std::move(modules), [&codebase, dependants](ModuleId module) {
    return Json{{"module", shown_path(path_of(codebase.tree, module))},
                {"dependants", dependants(module)}};
  });
}

Listing list_cycles(const Codebase& codebase, std::size_t inner_bytes) {
  return list_of(find_cycles(codebase.graph.imports),
                 [&codebase, inner_bytes](const std::vector<ModuleId>& members) {
                   return with_inner_list(Json::object(), "modules",
                                          list_module_paths(codebase.tree, members), inner_bytes);
                 });
}

Listing list_entry_points(const Codebase& codebase) {
  // The DeclaredEntry is null for a main function found in the source.
  using Entry = std::pair<const std::string*, const DeclaredEntry*>;
  std::vector<Entry> entries;
  for (const Manifest& manifest : codebase.manifests) {
    for (const DeclaredEntry& entry : manifest.entry_points)
      entries.emplace_back(&manifest.path, &entry);
  }
  for (const File& file : codebase.tree.files) {
    if (file.content && file.content->facts.has_main) entries.emplace_back(&file.path, nullptr);
  }
  std::ranges::stable_partition(entries, [](const Entry& entry) { return !is_test(*entry.first); });
  return list_of(std::move(entries), [](const Entry& entry) {
    const auto& [path, declared] = entry;
    Json item{{"file", *path}, {"kind", declared == nullptr ? "main" : "declared"}};
    if (declared != nullptr) item["name"] = declared->name;
    if (declared != nullptr && !declared->target.empty()) item["target"] = declared->target;
    return item;
  });
}

Listing list_symbols(const Codebase& codebase, std::vector<std::size_t> files,
                     std::size_t inner_bytes) {
  const auto symbols_of = [&codebase](std::size_t file) {
    const auto& symbols = codebase.tree.files[file].content->symbols;
    return symbols ? std::string_view(*symbols) : "";
  };
  std::erase_if(files, [&](std::size_t file) { return symbols_of(file).empty(); });
  return list_of(std::move(files), [&codebase, symbols_of, inner_bytes](std::size_t file) {
    const auto lines = split(symbols_of(file), '\n');
    return with_inner_list({{"file", codebase.tree.files[file].path}}, "symbols",
                           list_texts({lines.begin(), lines.end()}), inner_bytes);
  });
}

Listing list_hot_spots(const Codebase& codebase) {
  return list_of(hot_spots(codebase.tree), [&codebase](std::size_t number) {
    const File& file = codebase.tree.files[number];
    const Counts& counts = file.content->facts.counts;
    return Json{{"file", file.path}, {"branches", counts.branches}, {"code", counts.code}};
  });
}

Listing list_folders(const Codebase& codebase) {
  const Tree& tree = codebase.tree;
  std::vector<std::size_t> depths(tree.folders.size());
  for (std::size_t index = 1; index < depths.size(); ++index)
    depths[index] = depths[tree.folders[index].parent] + 1;
  std::vector<std::size_t> order(depths.size());
  for (std::size_t index = 0; index < order.size(); ++index) order[index] = index;
  // Sort by depth, shallowest first, and then by file count, largest first.
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::tuple(depths[index], kUnbounded - tree.files_beneath(tree.folders[index]).size(),
                      index);
  });
  return list_of(std::move(order), [&tree](std::size_t index) {
    const auto files = tree.files_beneath(tree.folders[index]);
    std::uint64_t code = 0;
    for (const File& file : files) code += file.content ? file.content->facts.counts.code : 0;
    return Json{
        {"folder", shown_path(tree.folders[index].path)}, {"files", files.size()}, {"code", code}};
  });
}

}  // namespace sandboxd::analysis
