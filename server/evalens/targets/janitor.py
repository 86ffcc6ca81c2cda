"""The process behind `leftovers.py`. It keeps a list of chores, and does those that are left when its input ends.

It starts without `site` and imports nothing, since it nearly always has nothing to do.
"""

import sys


def main() -> None:
    chores = set()
    for line in sys.stdin.buffer:
        if line.startswith(b"+"):
            chores.add(line[1:])
        else:
            chores.discard(line[1:])
    if chores:
        import site

        site.main()
        from evalens.targets.leftovers import clear_all

        clear_all(chores)


if __name__ == "__main__":
    main()
