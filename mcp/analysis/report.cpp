#include "mcp/analysis/report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "mcp/analysis/parts.h"
#include "mcp/analysis/ranking.h"
#include "mcp/analysis/symbols.h"

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kAnswerBytes = 23'000;
constexpr std::size_t kWarningBytes = 2500;
constexpr std::size_t kCommandBytes = 2400;
constexpr std::size_t kInnerListBytes = 3000;
// How many files Ctags reads: for the summary, for the "symbols" detail, and to match a task.
constexpr std::size_t kSummaryTagged = 5;
constexpr std::size_t kDetailTagged = 300;
constexpr std::size_t kTaskTagged = 150;

class Report {
 public:
  Report(Codebase& codebase, const Question& question) : codebase_(codebase), question_(question) {}

  Json make() && {
    if (question_.detail.empty()) {
      add_summary();
    } else {
      add_detail(question_.detail);
    }
    if (!left_out_.empty()) analysis_["left_out"] = std::move(left_out_);
    answer_["analysis"] = std::move(analysis_);
    answer_["files_read"] = codebase_.files_read;
    answer_["warnings"] = warnings();
    return std::move(answer_);
  }

 private:
  [[nodiscard]] std::size_t bound(std::size_t most) const {
    return question_.whole ? kUnbounded : most;
  }

  [[nodiscard]] std::size_t room() const {
    const std::size_t spent = dump_json(analysis_).size() + kWarningBytes;
    return kAnswerBytes - std::min(spent, kAnswerBytes);
  }

  Json& place(const char* path) { return analysis_[Json::json_pointer(cat('/', path))]; }

  // Shows the start of a list, and counts the rest.
  void add_start(const char* path, const Listing& list, std::size_t most_items,
                 std::size_t most_bytes) {
    Json start = list.page(0, most_items, bound(std::min(most_bytes, room())));
    if (start.size() < list.size) left_out_[path] = list.size - start.size();
    place(path) = std::move(start);
  }

  void add_page(const char* path, const Listing& list) {
    Json page = list.page(question_.offset, kUnbounded, bound(room()));
    // Paging must advance even past an item that is too large.
    if (page.empty()) page = list.page(question_.offset, 1, kUnbounded);
    if (const std::size_t end = question_.offset + page.size(); end < list.size)
      answer_["next_offset"] = end;
    place(path) = std::move(page);
    analysis_["total"] = list.size;
  }

  // The least important sections come last, because the size budget may run out.
  void add_summary() {
    add_totals();
    add_commands();
    if (!question_.about.empty()) add_relevant_files();
    add_start("languages", list_languages(codebase_), 30, 2500);
    add_start("build_systems", list_build_systems(codebase_), 20, 1000);
    add_start("frameworks", list_frameworks(codebase_), 30, 2000);
    add_start("dependencies", list_dependencies(codebase_), 40, 3500);
    add_start("projects", list_projects(codebase_, bound(kCommandBytes)), 10, 2500);
    add_start("file_structure/folders", list_folders(codebase_), 20, 1200);
    add_start("file_structure/layouts", list_layouts(codebase_), 15, 1000);
    add_start("entry_points", list_entry_points(codebase_), 10, 1000);
    add_graph_summary(5, 300);
    add_start("complexity/hot_spots", list_hot_spots(codebase_), 5, 800);
    add_start("symbols", symbols_of_central_files(kSummaryTagged, 350), kSummaryTagged, 2500);
  }

  void add_detail(std::string_view part) {
    const std::size_t inner = bound(kInnerListBytes);
    const bool first_page = question_.offset == 0;
    if (part == "languages") {
      add_page("languages", list_languages(codebase_));
    } else if (part == "dependencies") {
      add_page("dependencies", list_dependencies(codebase_));
    } else if (part == "frameworks") {
      add_start("build_systems", list_build_systems(codebase_), kUnbounded, 4000);
      add_page("frameworks", list_frameworks(codebase_));
    } else if (part == "imports") {
      if (first_page) add_graph_summary(bound(30), inner);
      add_page("imports/graph", list_modules(codebase_, inner));
    } else if (part == "entry_points") {
      add_page("entry_points", list_entry_points(codebase_));
    } else if (part == "symbols") {
      add_page("symbols", symbols_of_central_files(kDetailTagged, inner));
    } else if (part == "complexity") {
      add_totals();
      add_page("complexity/hot_spots", list_hot_spots(codebase_));
    } else if (part == "structure") {
      add_start("file_structure/layouts", list_layouts(codebase_), kUnbounded, 4000);
      add_page("file_structure/folders", list_folders(codebase_));
    } else {
      if (first_page) add_commands();
      add_page("projects", list_projects(codebase_, bound(kCommandBytes)));
    }
  }

  void add_totals() {
    std::uint64_t code = 0;
    double program_code = 0;
    double branches = 0;
    for (const File& file : codebase_.tree.files) {
      if (file.language() == nullptr) continue;
      const Counts& counts = file.content->facts.counts;
      code += counts.code;
      program_code += file.is_program() ? counts.code : 0;
      branches += counts.branches;
    }
    std::set<std::pair<std::string_view, std::string_view>> distinct;
    for (const Manifest& manifest : codebase_.manifests) {
      for (const Dependency& one : manifest.dependencies)
        distinct.emplace(manifest.ecosystem, one.name);
    }
    analysis_["files_count"] = codebase_.tree.files.size();
    analysis_["lines_of_code"] = code;
    analysis_["dependencies_count"] = distinct.size();
    analysis_["complexity_score"] = std::round(1000 * branches / std::max(program_code, 1.0)) / 10;
    place("complexity/measure") =
        "branches counts conditions, loops, cases, handlers and logical operators; "
        "complexity_score is branches per 100 lines of program code";
  }

  void add_commands() {
    analysis_["commands"] = describe_commands(
        commands_for(codebase_.projects, bound(kCommandBytes), codebase_.warnings));
  }

  void add_graph_summary(std::size_t most_items, std::size_t inner_bytes) {
    const ImportGraph& graph = codebase_.graph;
    std::size_t edges = 0;
    for (const ModuleId module : graph.modules) edges += graph.imports[module].size();
    place("imports/modules") = graph.modules.size();
    place("imports/edges") = edges;
    add_start("imports/most_depended_on", list_most_depended_on(codebase_), most_items, 3000);
    add_start("imports/cycles", list_cycles(codebase_, inner_bytes), most_items, 8000);
  }

  void tag(const std::vector<std::size_t>& files) {
    if (analysis_.contains("symbols_missing")) return;
    const auto tagged = add_symbols(codebase_.tree, files);
    if (!tagged) analysis_["symbols_missing"] = tagged.error().message;
    codebase_.files_tagged += tagged.value_or(0);
  }

  Listing symbols_of_central_files(std::size_t count, std::size_t inner_bytes) {
    std::vector<std::size_t> files = central_files(codebase_.tree, codebase_.graph, count);
    tag(files);
    return list_symbols(codebase_, std::move(files), inner_bytes);
  }

  void add_relevant_files() {
    constexpr std::size_t kMostRelevant = 10;
    const Tree& tree = codebase_.tree;
    const std::vector<std::size_t> central = central_files(tree, codebase_.graph, kTaskTagged);
    std::vector<std::size_t> files = files_about(tree, question_.about, kTaskTagged);
    files.insert(files.end(), central.begin(), central.end());
    tag(files);
    files = files_about(tree, question_.about, kMostRelevant);
    // Where no word matches, the central files are the best guess.
    if (files.empty()) files = central_files(tree, codebase_.graph, kMostRelevant);
    const auto path = [&](std::size_t file) { return Json(tree.files[file].path); };
    add_start("relevant_files", list_of(std::move(files), path), kMostRelevant, 2500);
  }

  [[nodiscard]] Json warnings() const {
    const Listing all = list_texts(codebase_.warnings);
    Json shown = all.page(0, kUnbounded, bound(kWarningBytes));
    if (shown.size() < all.size)
      shown.push_back(cat("and ", count_of(all.size - shown.size(), "more warning")));
    return shown;
  }

  Codebase& codebase_;
  const Question& question_;
  Json answer_ = Json::object();
  Json analysis_ = Json::object();
  Json left_out_ = Json::object();
};

}  // namespace

std::string report(Codebase& codebase, const Question& question) {
  return dump_json(Report(codebase, question).make());
}

}  // namespace sandboxd::analysis
