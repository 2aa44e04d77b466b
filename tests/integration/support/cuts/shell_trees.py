"""Random changes whose result is known beforehand. They are shell, since Python is slow in QEMU.

A tree maps each path to its type, mode, and hash or target.
"""

import hashlib

LIST = r"find {0} -printf '%p %y %m %l\n' -type f -exec md5sum {{}} +"
FOLDER = ("d", "755", "")


def parse(listing):
    tree, hashes = {}, {}
    for line in listing.splitlines():
        first, second, third, *target = line.split(" ")
        if second:
            tree[first.removeprefix("./")] = (second, third, *target)
        else:
            hashes[third.removeprefix("./")] = first
    tree.pop(".", None)
    return tree | {path: (*tree[path][:2], digest) for path, digest in hashes.items()}


def file_with(text):
    return "f", "644", hashlib.md5(text.encode()).hexdigest()


def differences(one, other):
    return {path: (one.get(path), other.get(path)) for path in sorted({*one, *other})
            if one.get(path) != other.get(path)}


class Change:
    """`script` turns the tree that was given into `tree`. All of it is in the folder `tree`."""

    def __init__(self, old, chance, count):
        self.tree, self.chance, self.lines, self.touched = dict(old), chance, [], set()
        ways = [self.write] * 5 + [self.make_folder] * 2 + [self.link, self.remove, self.set_mode]
        for _ in range(count):
            chance.choice(ways)(self.any_path())
        # So that it never comes to nothing.
        self.write(self.any_path())
        self.script = "; ".join(self.lines)

    def any_path(self):
        path = "tree"
        while path == "tree" or (self.kind(path) == "d" and self.chance.random() < 0.85):
            path += "/" + self.chance.choice("abcdefgh")
        return path

    def kind(self, path):
        return self.tree.get(path, [None])[0]

    def put(self, path, entry, line):
        self.tree[path] = entry
        self.touched.add(path)
        self.lines.append(line)

    def remove(self, path):
        gone = {name for name in self.tree if f"{name}/".startswith(f"{path}/")}
        self.tree = {name: entry for name, entry in self.tree.items() if name not in gone}
        self.touched |= gone
        self.lines += [f"rm -r {path}"] * bool(gone)

    def write(self, path):
        if self.kind(path) != "f":
            self.remove(path)
        token, width = f"{self.chance.getrandbits(48):x}", self.chance.choice([1, 5000, 70_000])
        _, mode, digest = file_with(f"{token:>{width}}\n")
        mode = self.tree[path][1] if path in self.tree else mode
        self.put(path, ("f", mode, digest), rf"printf '%{width}s\n' {token} >{path}")

    def make_folder(self, path):
        self.remove(path)
        self.put(path, FOLDER, f"mkdir {path}")
        self.write(f"{path}/a")

    def link(self, path):
        self.remove(path)
        target = f"nowhere{self.chance.randrange(1000)}"
        self.put(path, ("l", "777", target), f"ln -s {target} {path}")

    def set_mode(self, path):
        if self.kind(path) in ("f", "d"):
            kind, _, content = self.tree[path]
            mode = self.chance.choice(["700", "750", "755"])
            self.put(path, (kind, mode, content), f"chmod {mode} {path}")
