#include "mcp/analysis/ranking.h"

#include <algorithm>
#include <cmath>

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kMostTaskWords = 32;

// Returns the indexes of the `most` highest scores, best first. Only scores above zero count.
std::vector<std::size_t> best_of(const std::vector<double>& scores, std::size_t most) {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t number = 0; number < scores.size(); ++number) {
    if (scores[number] > 0) ranked.emplace_back(-scores[number], number);
  }
  const auto end = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(most, ranked.size()));
  std::ranges::nth_element(ranked, end);
  std::sort(ranked.begin(), end);
  std::vector<std::size_t> numbers;
  for (auto next = ranked.begin(); next != end; ++next) numbers.push_back(next->second);
  return numbers;
}

// Returns the task's words in lower case and without common suffixes, so that "parsing" finds
// "Parser".
std::vector<std::string> words_of_task(std::string_view task) {
  constexpr std::string_view kStopWords =
      " the and for with that this from into when should not are all its has have was can but "
      "fix make new use code file files function class method ";
  std::string spaced = lowercase(task);
  std::ranges::replace_if(spaced, [](char letter) { return !is_word_byte(letter); }, ' ');
  std::ranges::replace(spaced, '_', ' ');
  std::vector<std::string> words;
  for (std::string_view word : split(spaced, ' ')) {
    if (word.size() < 3 || kStopWords.contains(cat(' ', word, ' '))) continue;
    for (const std::string_view ending : {"s", "ing", "ion", "ed", "er", "e"}) {
      if (word.ends_with(ending) && word.size() >= ending.size() + 4)
        word.remove_suffix(ending.size());
    }
    if (std::ranges::count(words, word) == 0) words.emplace_back(word);
    if (words.size() == kMostTaskWords) break;
  }
  return words;
}

// Returns a weight for each word, by where it occurs: file name, path, symbols or imports.
std::vector<double> mentions_in(const File& file, const std::vector<std::string>& words) {
  std::vector<double> weights(words.size());
  const auto weigh = [&](std::string_view text, double weight) {
    const std::string lower = lowercase(text);
    for (std::size_t index = 0; index < words.size(); ++index) {
      if (lower.contains(words[index])) weights[index] += weight;
    }
  };
  weigh(file.name(), 3);
  weigh(file.path, 1);
  // Strip the kind before each symbol, so that "struct" does not match "structure" in a task.
  if (const auto& symbols = file.content->symbols) {
    std::string names;
    for (const std::string_view line : split(*symbols, '\n'))
      names += line.substr(line.find(' ') + 1);
    weigh(names, 3);
  }
  weigh(file.content->facts.imports, 1);
  return weights;
}

}  // namespace

std::vector<std::size_t> central_files(const Tree& tree, const ImportGraph& graph,
                                       std::size_t most) {
  std::vector<double> scores(tree.files.size());
  for (std::size_t number = 0; number < scores.size(); ++number) {
    const File& file = tree.files[number];
    if (!file.is_program()) continue;
    const SourceFacts& facts = file.content->facts;
    const auto module = module_of(tree, file);
    const double uses = 1.0 + (module ? graph.dependants[*module] : 0) + (facts.has_main ? 2 : 0);
    // The branch count separates files with real logic from tables and lists of exports.
    scores[number] = uses * std::log(1.01 + facts.counts.branches + (facts.counts.code / 100.0));
  }
  // is_test is slow, so it runs only on the best candidates.
  std::vector<std::size_t> best = best_of(scores, most * 20);
  std::ranges::stable_partition(best,
                                [&](std::size_t file) { return !is_test(tree.files[file].path); });
  best.resize(std::min(best.size(), most));
  return best;
}

std::vector<std::size_t> files_about(const Tree& tree, std::string_view task, std::size_t most) {
  const std::vector<std::string> words = words_of_task(task);
  std::vector<std::vector<std::pair<std::size_t, double>>> by_word(words.size());
  for (std::size_t number = 0; number < tree.files.size(); ++number) {
    if (!tree.files[number].content) continue;
    const std::vector<double> weights = mentions_in(tree.files[number], words);
    for (std::size_t word = 0; word < words.size(); ++word) {
      if (weights[word] > 0) by_word[word].emplace_back(number, weights[word]);
    }
  }
  std::vector<double> scores(tree.files.size());
  for (const auto& mentions : by_word) {
    for (const auto& [file, weight] : mentions) {
      const double rarity =
          std::log(1 + (static_cast<double>(scores.size()) / static_cast<double>(mentions.size())));
      scores[file] += weight * rarity * (tree.files[file].is_program() ? 1 : 0.5);
    }
  }
  return best_of(scores, most);
}

std::vector<std::size_t> hot_spots(const Tree& tree) {
  std::vector<double> scores;
  scores.reserve(tree.files.size());
  for (const File& file : tree.files)
    scores.push_back(file.is_program() ? file.content->facts.counts.branches : 0);
  return best_of(scores, scores.size());
}

}  // namespace sandboxd::analysis
