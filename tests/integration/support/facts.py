"""Writes, reads and compares what an interface offers.

A fact is a pair of a subject, such as a tool, and something that holds for it, such as
`limit: integer`, `action = list` or `requires path`.
"""

import re


def is_implied(fact, others):
    """A type follows from a value, or from a container's members."""
    name, _, kind = fact.partition(": ")
    start = {"object": f"{name}.", "array": f"{name}[]",
             "string": f'{name} = "', "boolean": f"{name} = "}.get(kind)
    return start and any(other.startswith(start) for other in others)


def as_text(facts):
    """Each subject has a line, and its facts are indented beneath it."""
    subjects = {}
    for subject, fact in facts:
        subjects.setdefault(subject, set()).add(fact)
    lines = []
    for subject, known in subjects.items():
        lines += [subject, *(f"  {fact}" for fact in sorted(known) if not is_implied(fact, known))]
    return "\n".join(lines) + "\n"


def from_text(text):
    blocks = (block.split("\n  ") for block in re.split(r"\n(?! )", text.strip()))
    return {(subject, fact) for subject, *facts in blocks for fact in facts}


def broken(recorded, current):
    """What a program that was written against `recorded` would miss, or trip over."""
    def is_kept(subject, fact):
        name, _, value = fact.partition(" = ")
        return ((subject, fact) in current or fact.startswith("requires ")
                # A choice may become free text.
                or bool(value) and (subject, f"{name} = any") in current
                # A null says only that the key is there.
                or fact.endswith(": null") and (subject, fact.removesuffix(": null")) in keys)

    def was_there(subject, argument):
        """Whether what holds the argument was: its tool, or its object."""
        parent = argument[:argument.rfind(".") + 1]
        return any(old == subject and fact.startswith(parent) for old, fact in recorded)

    keys = {(subject, fact.partition(": ")[0]) for subject, fact in current}
    return [*(f"{subject}: lost `{fact}`" for subject, fact in sorted(recorded)
              if not is_kept(subject, fact)),
            *(f"{subject}: now {fact}" for subject, fact in sorted(current - recorded)
              if fact.startswith("requires ") and was_there(subject, fact.split()[1]))]
