"""Reviewing and applying on the page."""

import os
import subprocess

import pytest

from support.page import of_file
from support.pictures import png
from support.site import ok
from support.trees import tree_of

CART = '''"""A shopping cart."""

TAX_RATE = 0.19


def subtotal(items):
    return sum(item.price for item in items)


def describe(item):
    # Shown on the receipt.
    return f"{item.name}: {item.price:.2f}"


def is_empty(items):
    return not items


def total(items):
    return subtotal(items) * (1 + TAX_RATE)
'''
EDIT_CART = ("sed -i 's/item.price for/item.price * item.count for/; "
             "s/return subtotal.*/return round(subtotal(items) * (1 + TAX_RATE), 2)/' src/cart.py")


@pytest.fixture
def workspace(site):
    site.write("src/cart.py", CART)
    site.write("notes.md", "".join(f"Note number {number}.\n" for number in range(20)))
    site.write("old/gone.txt", "bye\n")
    site.write("run.sh", "echo hi\n")
    site.write("logo.png", png(120, 60, (200, 80, 60)))
    site.write(".gitignore", "build/\n")
    site.make_repository()
    return site.create(".", "--live", "--name", "shop")


def read(site, path):
    return (site.project / path).read_text()


def test_each_kind_of_change_is_shown_for_what_it_is(site, browser, workspace):
    logo = site.write(site.top / "new.png", png(90, 60, (60, 120, 200)))
    site.inside(workspace, f"{EDIT_CART}; mv notes.md NOTES.md; rm -r old; chmod +x run.sh; "
                "ln -s /etc/passwd link; printf '\\0\\1' >data.bin; cp /new.png logo.png; "
                "echo 'export A=1' >.envrc; mkdir build; touch build/out; echo ours >both.txt",
                "--ro", f"{logo}:/new.png")
    site.write("both.txt", "mine\n")
    browser.open(f"review/{workspace}")
    for path, text in {
            ".envrc": "may run it without asking", "NOTES.md": "Renamed from notes.md",
            "both.txt": "Conflict: you have changed", "data.bin": "A binary file of 2 B",
            "link": "symbolic link", "old/gone.txt": "bye", "run.sh": "from 644 to 755"}.items():
        browser.run("await page.locator(%s).click()", f".tree button[title='{path}']")
        browser.see(text, of_file(path))
    browser.see("Ignored by git, so neither shown nor applied: build.")
    browser.run("await page.locator(%s).scrollIntoViewIfNeeded()", of_file("logo.png"))
    browser.wait_until("[...document.images].map(image => image.naturalWidth).join() == '120,90'")
    browser.run("await page.locator(\".tree button[title='src/cart.py']\").click()")
    browser.wait_for(of_file("src/cart.py") + " .hljs-keyword")
    assert "".join(browser.texts(of_file("src/cart.py") + " .added mark")).replace(" ", "") == (
        "*item.countround(,2)")
    assert "+2 −2" in browser.texts(".tree button[title='src/cart.py']")[0]
    browser.check_looks("review")
    browser.choose("View", "Side by side")
    browser.run("await page.reload()")
    browser.wait_for(of_file("src/cart.py") + " .split .removed + .added")
    browser.check_looks("review-split")


@pytest.mark.both_accounts
def test_some_hunks_some_files_all_and_undo(site, browser, workspace):
    before = tree_of(site.project / "src")
    site.inside(workspace, f"{EDIT_CART}; mv notes.md NOTES.md; rm -r old; echo 1 >'[a].txt'; "
                "echo 2 >a.txt; echo 3 >.envrc")
    browser.open(f"review/{workspace}")
    for box in "hunk 1 of src/cart.py", "NOTES.md", "old/gone.txt", "a.txt":
        browser.press(f"Apply {box}", role="checkbox")
    browser.press("Apply 2 files, in part")
    browser.see("Applied 2 files.")
    assert "round(" in read(site, "src/cart.py") and "item.count" not in read(site, "src/cart.py")
    assert sorted(os.listdir(site.project)) == [
        ".git", ".gitignore", "[a].txt", "logo.png", "notes.md", "old", "run.sh", "src"]
    browser.press("Undo the last apply")
    browser.confirm("Undo", "go back to what they were")
    browser.see("Took back 2 files.")
    assert tree_of(site.project / "src") == before
    browser.run("await page.reload()")
    browser.press("Apply 5 files")
    browser.see("1 file", ".toolbar strong")
    assert site.changes(workspace) == {".envrc": "added protected"}
    assert not (site.project / "notes.md").exists() and not (site.project / "old").exists()


def test_a_protected_file_a_revert_and_each_side_of_a_conflict(site, browser, workspace):
    site.inside(workspace, "echo ours | tee one two three .envrc; git init -q inner")
    for name in "one", "two":
        site.write(name, "mine\n")
    browser.open(f"review/{workspace}")
    for path, action, verb, warning, done in [
            ("one", "Keep mine", "Drop the changes", "lost for good", "Reverted one."),
            ("two", "Take the workspace's", "Overwrite mine", "are overwritten", "3 files"),
            ("three", "Revert", "Drop the changes", "lost for good", "Reverted three."),
            (".envrc", "Apply it…", "Apply it", "outside any sandbox", "1 file")]:
        browser.press(action, of_file(path))
        browser.confirm(verb, warning)
        browser.see(done, "#toasts" if "Revert" in done else ".toolbar strong")
    assert [read(site, name) for name in ("one", "two", ".envrc")] == ["mine\n", "ours\n", "ours\n"]
    assert not (site.project / "three").exists() and not (site.project / "inner").exists()


def test_an_apply_is_refused_if_the_workspace_has_changed_since(site, browser, workspace):
    site.inside(workspace, "echo read >seen; echo same >same")
    browser.open(f"review/{workspace}")
    browser.see("read", of_file("seen"))
    site.inside(workspace, "echo evil >seen; echo new >unseen")
    browser.see("The workspace has changed since you looked.")
    assert browser.texts(".code") == ["same", "read"]
    browser.press("Apply 2 files")
    browser.see("no longer those that were reviewed")
    assert not (site.project / "seen").exists()
    assert browser.texts(".notice .link") == ["seen", "unseen"]
    browser.press("Apply 3 files")
    browser.see("No changed files are waiting.")
    assert read(site, "seen") == "evil\n"


def test_a_revert_and_a_picture_are_of_what_was_seen(site, ui, workspace):
    site.inside(workspace, "echo 1 | tee '*.txt' a.txt b.png")
    review = ui.call("review", workspace=workspace)
    assert ui.call("revert", review=review["id"], file=0)["changed"] == ["*.txt"]
    site.inside(workspace, "echo 2 | tee a.txt b.png")
    assert ui.attempt("revert", review=review["id"], file=1).status == 409
    assert ui.request("GET", review["files"][2]["after"]).status == 409
    assert len(site.changes(workspace)) == 2


def test_reverting_a_rename_spares_what_has_taken_the_old_name(site, ui):
    site.host_sh("seq 50 >old")
    workspace = site.create()
    site.inside(workspace, "mv old new")
    review = ui.call("review", workspace=workspace)
    site.inside(workspace, "echo unseen >old")
    assert ui.attempt("revert", review=review["id"], file=0).status == 409
    assert site.inside(workspace, "cat old") == "unseen\n"


def test_a_revert_is_of_its_own_file_though_the_list_has_moved_on(site, browser):
    workspace = site.create()
    site.inside(workspace, "echo 1 | tee b c")
    browser.open(f"review/{workspace}")
    browser.see("Apply 2 files")
    site.inside(workspace, "echo 1 >a")
    browser.see("Show what is new")
    browser.press("Revert", of_file("b"))
    browser.run("await page.locator('[data-key=news]').evaluate((button) => button.click())")
    browser.see("Apply 3 files")
    browser.confirm("Drop the changes", "lost for good")
    browser.see("Reverted b.")
    assert sorted(site.changes(workspace)) == ["a", "c"]


def test_a_declined_hunk_stays_out_when_the_hunks_shift(site, browser):
    site.host_sh("seq 100 >f")
    workspace = site.create()
    site.inside(workspace, "sed -i '10s/.*/one/; 50s/.*/BAD/; 90s/.*/two/' f; echo 1 >g")
    browser.open(f"review/{workspace}")
    browser.run("await page.getByLabel('Apply hunk 2 of f').uncheck()")
    browser.follow("Activity")
    browser.follow("Review")
    browser.see("Apply 2 files, in part")
    site.host_sh("sed -i 12,48d f")
    browser.press("Apply 2 files, in part")
    browser.see("new since you looked", of_file("f"))
    browser.press("Apply 1 file")
    browser.see("Applied 1 file.")
    assert "BAD" not in read(site, "f")


def test_a_conflict_shows_all_that_would_be_overwritten_and_an_undo_marks_news(site, browser):
    site.host_sh("seq 20 >c")
    workspace = site.create()
    site.inside(workspace, "sed -i '5s/.*/theirs/' c; echo 1 >d")
    site.host_sh("sed -i '5s/.*/mine/; 19s/.*/mine too/' c")
    browser.open(f"review/{workspace}")
    browser.see("mine too", of_file("c"))
    browser.press("Apply 1 file")
    browser.see("Applied 1 file.")
    site.inside(workspace, "echo 1 >unseen")
    browser.press("Undo the last apply")
    browser.confirm("Undo", "go back")
    browser.see("new since you looked", of_file("unseen"))


def test_reading_a_diff_does_not_pause_the_workload(site, ui, workspace):
    # Under the supervisor, a pause is a stop signal and then a SIGCONT.
    run = site.start("--workspace", workspace, "python3", "-c", (
        "import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT]);"
        "open('new', 'w').close(); print()\n"
        "for _ in sys.stdin: print(signal.SIGCONT in signal.sigpending())"), stdin=subprocess.PIPE)

    def was_paused():
        print(file=run.stdin, flush=True)
        return run.stdout.readline() == "True\n"

    run.stdout.readline()
    review = ui.call("review", workspace=workspace)
    assert [file["path"] for file in review["files"]] == ["new"] and not was_paused()
    assert site.listed("diff", workspace)["digest"] == review["digest"] and was_paused()


def test_a_large_change_from_the_keyboard(site, browser, workspace):
    site.inside(workspace, "mkdir many; for i in $(seq 1000 1999); do echo $i >many/$i; done; "
                "seq 30000 >long")
    browser.open(f"review/{workspace}")
    browser.see("1,001 files")
    assert len(browser.texts(".code")) < 500
    for key in "jjjk":
        browser.run("await page.keyboard.press(%s)", key)
    assert browser.texts(".file:focus h2") == ["many/1000"]
    browser.run("await page.locator(%s).last().scrollIntoViewIfNeeded()",
                of_file("long") + " .lines")
    browser.wait_for(".code:text-is('30000')")
    browser.open(f"review/{workspace}?file=many/1999")
    browser.see("1999", of_file("many/1999") + " .code")
    browser.run("await page.getByText('Apply 1,001 files').press('Enter')")
    browser.see("Applied 1,001 files.")
    assert read(site, "many/1999") == "1999\n"
    assert ok(site.ctl("diff", workspace)) == ""
