"""Describes a tree, and changes one at random. It also runs as a program, inside a sandbox.

Usage: trees.py describe | trees.py mutate SEED COUNT
"""

import hashlib
import os
import random
import shutil
import stat
import sys

NAMES = [b"a", b"b", b"c", b"d", b"e f", b"\xff", b".wh.x"]


def seeds(usual):
    """TREE_SEEDS asks for more."""
    return range(int(os.environ.get("TREE_SEEDS", usual)))


def describe(top=b"."):
    lines = []
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else b""
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = hashlib.md5(file.read()).hexdigest()
            lines.append(f"{os.path.relpath(path, top)} {mode:o} {content}")
    return "\n".join(sorted(lines))


def tree_of(path):
    return describe(os.fsencode(path))


def random_path(chance):
    """Goes only through real folders."""
    path = chance.choice(NAMES)
    while os.path.isdir(path) and not os.path.islink(path) and chance.random() < 0.7:
        path += b"/" + chance.choice(NAMES)
    return path


def write(path, mode, content):
    if not os.path.islink(path):
        with open(path, mode) as file:
            file.write(content)


def remove(path):
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    (shutil.rmtree if is_folder else os.unlink)(path)


def mutate(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        path, other = random_path(chance), random_path(chance)
        content = chance.choice([b"", b"text\n", chance.randbytes(4), chance.randbytes(70_000)])
        mode = chance.choice([0o700, 0o755, 0o750])
        try:
            chance.choice([
                lambda: write(path, "wb", content), lambda: write(path, "wb", content),
                lambda: write(path, "ab", content), lambda: write(path, "r+b", content),
                lambda: os.mkdir(path), lambda: os.mkdir(path), lambda: remove(path),
                lambda: (remove(path), os.mkdir(path)), lambda: os.rename(path, other),
                lambda: os.symlink(other, path), lambda: os.utime(path, follow_symlinks=False),
                lambda: os.path.islink(path) or os.chmod(path, mode),
            ])()
        except OSError as error:
            print(error.errno)


if __name__ == "__main__":
    os.umask(0o22)
    if sys.argv[1] == "describe":
        print(describe(), end="")
    else:
        mutate(sys.argv[2], int(sys.argv[3]))
