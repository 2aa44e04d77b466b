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
  std::string saved = Cache("", languages).update_for(tree, kMuchLater).bytes;
};

TEST_F(AnalysisCache, HoldsUntilTheStampChanges) {
  const Cache cache(saved, languages);
  EXPECT_EQ(cache.find(file).value().facts.imports, "os\n");
  EXPECT_EQ(cache.find(file).value().language->name, "Python");
  ++file.stamp.changed;
  EXPECT_FALSE(cache.find(file));
}

TEST_F(AnalysisCache, LeavesOutWhatWasOnlyJustWritten) {
  EXPECT_FALSE(
      Cache(Cache("", languages).update_for(tree, kChanged + 1).bytes, languages).find(file));
}

TEST_F(AnalysisCache, AnyDamageVoidsIt) {
  for (std::size_t index = 0; index < saved.size(); ++index) {
    std::string damaged = saved;
    damaged[index] ^= 1;
    EXPECT_FALSE(Cache(damaged, languages).find(file)) << index;
    EXPECT_FALSE(Cache(saved.substr(0, index), languages).find(file)) << index;
  }
}

TEST_F(AnalysisCache, GrowsByWhatChangedUntilItIsWrittenAfresh) {
  for (int number = 0; number < 20; ++number) {
    File copy = tree.files[0];
    copy.path = cat(number, ".py");
    tree.files.push_back(std::move(copy));
  }
  saved = Cache("", languages).update_for(tree, kMuchLater).bytes;
  const std::size_t first_size = saved.size();
  int additions = 0;
  for (File& edited : tree.files) {
    const Cache cache(saved, languages);
    for (File& each : tree.files) each.content = cache.find(each).value();
    ++edited.stamp.size;
    edited.content->is_saved = false;
    const Cache::Update update = cache.update_for(tree, kMuchLater);
    additions += update.are_added ? 1 : 0;
    saved = (update.are_added ? saved : "") + update.bytes;
    EXPECT_LT(saved.size(), first_size * 3 / 2);
  }
  EXPECT_GT(additions, 10);
  EXPECT_FALSE(Cache(saved + "torn", languages).update_for(tree, kMuchLater).are_added);
}

TEST_F(AnalysisCache, AWalkOfOneFolderKeepsTheOthers) {
  const auto survives_walk_of = [&](const char* folder) {
    const Tree walked{.folders = {{.path = folder}}};
    // The torn end has it written afresh, rather than added to.
    return Cache(Cache(saved + "torn", languages).update_for(walked, kMuchLater).bytes, languages)
        .find(file);
  };
  EXPECT_TRUE(survives_walk_of("other"));
  EXPECT_FALSE(survives_walk_of("a"));
}

}  // namespace
}  // namespace sandboxd::analysis
