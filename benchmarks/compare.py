"""Runs the benchmarks, checks each timed result, and writes their tables into docs/."""

import argparse
import importlib
import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
# For each group: its module, its function, and the cores that it may use.
GROUPS = {
    "metropolis": ("ising", "metropolis", 1),
    "clusters": ("ising", "clusters", 1),
    "independent": ("ising", "independent", 1),
    "glasses": ("glasses", "lattices", 1),
    "annealing": ("mean_field", "annealing", 1),
    "vector_spins": ("vector_spins", "local_moves", 1),
    "hopfield": ("hopfield", "recall", 1),
    "walks": ("walks", "walks", 1),
    "gibbs": ("fields", "gibbs", 1),
    "rbm": ("learning", "rbm", 1),
    "hamming": ("bid", "hamming", 1),
    "fit": ("bid", "fit", 1),
    "files": ("bid", "files", 1),
    "study": ("study", "bid_paper", 2),
    "starting": ("overhead", "starting", 2),
    "two_cores": ("overhead", "two_cores", 2),
    "many_points": ("overhead", "many_points", 2),
    "matrix": ("matrix", "every_model", 2),
}


def measure(group: str) -> tuple[list[str], bool]:
    """The lines of a group's table, and whether each row is right and meets its target."""
    module, function, cores = GROUPS[group]
    # Before any library sizes its thread pool. A forced BLAS core type would slow the NumPy peers.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    rows = []
    for row in getattr(importlib.import_module(module), function)():
        print(row, flush=True)
        rows.append(row)
    columns = rows[0].COLUMNS
    head = [f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
    return [*head, *map(str, rows)], all(row.met for row in rows)


def write(group: str, lines: list[str]) -> None:
    """Replace the table that follows the group's mark."""
    mark = f"<!-- make bench ONLY={group} -->\n\n"
    for page in DOCS.glob("*.md"):
        before, found, after = page.read_text().partition(mark)
        if found:
            rest = re.sub(r"\A(\|.*\n)*", "", after)
            page.write_text(before + mark + "\n".join(lines) + "\n" + rest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; default: all")
    groups, missed = parser.parse_args().groups or GROUPS, []
    if unknown := [group for group in groups if group not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; choose from {', '.join(GROUPS)}")
    for group in groups:
        print(f"{group}:", flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            lines, met = fresh.submit(measure, group).result()
        write(group, lines)
        missed += [] if met else [group]
    if missed:
        print(f"Some rows are wrong or miss their target in: {', '.join(missed)}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
