#include "mcp/analysis/cache.h"

#include "tests/unit/support.h"

namespace sandboxd::analysis {
namespace {

class AnalysisCache : public testing::Test {
 protected:
  static constexpr std::int64_t kChanged = 5'000'000'001;
  static constexpr std::int64_t kMuchLater = 2 * kChanged;

  Languages languages = must(Languages::load());
  Tree tree{.files = {{.path = "a/b.py",
                       .stamp = {.size = 9, .changed = kChanged},
                       .content = Content{.language = languages.of_file("b.py"),
                                          .facts = {.imports = "os\n"}}}},
            .folders = {{}}};
  File& file = tree.files[0];
  std::string saved = Cache("", languages).updated(tree, kMuchLater);
};

TEST_F(AnalysisCache, HoldsUntilTheStampChanges) {
  const Cache cache(saved, languages);
  EXPECT_EQ(cache.find(file).value().facts.imports, "os\n");
  EXPECT_EQ(cache.find(file).value().language->name, "Python");
  ++file.stamp.changed;
  EXPECT_FALSE(cache.find(file));
}

TEST_F(AnalysisCache, LeavesOutWhatWasOnlyJustWritten) {
  EXPECT_FALSE(Cache(Cache("", languages).updated(tree, kChanged + 1), languages).find(file));
}

TEST_F(AnalysisCache, AnyDamageVoidsIt) {
  for (std::size_t index = 0; index < saved.size(); ++index) {
    std::string damaged = saved;
    damaged[index] ^= 1;
    EXPECT_FALSE(Cache(damaged, languages).find(file)) << index;
    EXPECT_FALSE(Cache(saved.substr(0, index), languages).find(file)) << index;
  }
}

TEST_F(AnalysisCache, AWalkOfOneFolderKeepsTheOthers) {
  const auto survives_walk_of = [&](const char* folder) {
    const Tree walked{.folders = {{.path = folder}}};
    return Cache(Cache(saved, languages).updated(walked, kMuchLater), languages).find(file);
  };
  EXPECT_TRUE(survives_walk_of("other"));
  EXPECT_FALSE(survives_walk_of("a"));
}

}  // namespace
}  // namespace sandboxd::analysis
