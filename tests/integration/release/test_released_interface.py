"""A program that was written against a release keeps working. test_package.py has its libraries."""

import pytest

from support.facts import broken, from_text
from support.interface import PARTS
from support.releases import RELEASES


@pytest.mark.parametrize("part", PARTS)
def test_all_that_a_release_offered_is_still_offered(site, part):
    current = set(PARTS[part](site))
    # An older release lacks the parts that came after it.
    files = [file for release in RELEASES for file in release.glob(f"interface/{part}.txt")]
    problems = [f"{file.parents[1].name}: {problem}" for file in files
                for problem in broken(from_text(file.read_text()), current)]
    assert files and not problems, "\n".join(problems)


def test_every_recorded_part_is_checked():
    assert {file.stem for release in RELEASES for file in release.glob("interface/*")} <= {*PARTS}


@pytest.mark.parametrize("before, after, breaks", [
    (["a: string"], ["a: string", "b: string"], False),
    (["a: string"], [], True),
    (["a: string"], ["a: number"], True),
    (["a: null"], ["a: number"], False),
    (["a: null"], [], True),
    (["a = x"], ["a = any"], False),
    (["a = any"], ["a = x"], True),
    (["--a VALUE"], ["--a"], True),
    (["requires a"], [], False),
    ([], ["requires a"], True),
    ([], ["a[].b: string", "requires a[].b"], False),
    (["a[].b: string"], ["a[].b: string", "requires a[].b"], True)])
def test_additions_pass_and_losses_do_not(before, after, breaks):
    recorded, current = ({("tool", fact) for fact in ["is a tool", *facts]}
                         for facts in (before, after))
    assert bool(broken(recorded, current)) is breaks
