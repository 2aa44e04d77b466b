#include "workspace/worker/transaction.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

// Replaces "changed", removes "removed" and adds "added".
class TransactionTest : public testing::Test {
 public:
  using Files = std::map<std::string, std::string>;

  TransactionTest() {
    for (const auto& [name, content] : before) top.write("source/" + name, content);
    transaction.source = top.path("source");
    transaction.token = "token";
    transaction.steps = {{.path = "changed", .removes = true, .adds = true},
                         {.path = "removed", .removes = true},
                         {.path = "added", .adds = true}};
    must(transaction.fingerprint_source());
  }

  // `at_last_step` runs when all other new files have been staged.
  Result<Transaction::Notes> run(const std::function<Result<>()>& at_last_step = {},
                                 bool force = false) {
    return transaction.run(journal, force,
                           {.stage = [&](const Transaction::Step& step, const Folder& folder,
                                         const std::string& name) -> Result<> {
                             if (step.path == "added" && at_last_step) TRY(at_last_step());
                             return folder.write_new(name, "new", 0644);
                           }});
  }

  [[nodiscard]] Files files() const {
    const Folder source = must(Folder::open(top.path("source")));
    Files found;
    for (const std::string& name : must(source.names())) found[name] = must(source.read(name));
    return found;
  }

  const TestFolder top;
  const std::string journal = top.path("apply.json");
  const Files before{{"changed", "old"}, {"removed", "old"}};
  const Files after{{"added", "new"}, {"changed", "new"}};
  Transaction transaction;
};

TEST_F(TransactionTest, MakesEveryChangeAndLeavesNothingElse) {
  EXPECT_THAT(must(run()), ElementsAre());
  EXPECT_EQ(files(), after);
  EXPECT_FALSE(path_exists(journal));
}

TEST_F(TransactionTest, AFailedStepUndoesTheOthers) {
  EXPECT_EQ(error_of(run([] { return Result<>(invalid("no room")); })),
            "nothing was applied: added: no room");
  EXPECT_EQ(files(), before);
  EXPECT_FALSE(path_exists(journal));
}

TEST_F(TransactionTest, AnEditDuringTheApplyWins) {
  const auto edit = [&] {
    top.write("source/changed", "the user's");
    return Result<>();
  };
  EXPECT_THAT(error_of(run(edit)), HasSubstr("changed was changed during the apply"));
  EXPECT_EQ(files(), (Files{{"changed", "the user's"}, {"removed", "old"}}));
}

TEST_F(TransactionTest, AFileThatAppearsDuringTheApplyIsKept) {
  const auto create = [&] {
    top.write("source/added", "the user's");
    return Result<>();
  };
  EXPECT_FALSE(run(create));
  EXPECT_EQ(files(), (Files{{"added", "the user's"}, {"changed", "old"}, {"removed", "old"}}));
}

TEST_F(TransactionTest, AFileThatIsOpenForWritingIsNotReplaced) {
  const Fd writer = must(open_file(top.path("source/changed"), O_WRONLY));
  EXPECT_FALSE(run());
  EXPECT_EQ(files(), before);
}

TEST_F(TransactionTest, ForceKeepsAnOpenFileUnderAnotherName) {
  const Fd writer = must(open_file(top.path("source/changed"), O_WRONLY));
  EXPECT_THAT(must(run({}, true)), ElementsAre(HasSubstr("changed.before-apply")));
  Files expected = after;
  expected["changed.before-apply"] = "old";
  EXPECT_EQ(files(), expected);
}

TEST_F(TransactionTest, RecoveryUndoesAnApplyThatWasKilled) {
  const pid_t child = fork();
  if (child == 0) {
    best_effort(run([]() -> Result<> { _exit(0); }));
    _exit(1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_EQ(status, 0);
  ASSERT_NE(files(), before);
  EXPECT_THAT(must(Transaction::recover(journal, transaction.source)), ElementsAre());
  EXPECT_EQ(files(), before);
  EXPECT_FALSE(path_exists(journal));
}

TEST_F(TransactionTest, ADamagedJournalIsSetAsideAndNothingIsTouched) {
  top.write("apply.json", "{");
  EXPECT_EQ(must(Transaction::recover(journal, transaction.source)).size(), 1);
  EXPECT_TRUE(path_exists(journal + ".damaged"));
  EXPECT_EQ(files(), before);
}

}  // namespace
}  // namespace sandboxd
