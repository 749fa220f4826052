#!/usr/bin/env python3
"""Measures the manual's tables again, and rewrites them in place.

A table is rewritten if the line `<!-- figures: NAME -->` comes before it. NAME is a function here.
The sentences around it are left to you, so read `git diff` afterwards.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
HEURISTICS = ["lcra-classic", "regalloc2", "linear-scan", "briggs", "ssa", "lcra"]
# What `rabench run` is given for each corpus. Paths are within the corpus folder.
BIFROST = "mesa-ir/bifrost --no-opt"
VALHALL = "mesa-ir/valhall --no-opt --target valhall"
COMPUTE = "compute/vello compute/ncnn compute/ggml/spirv"
SOURCES = {"shader-db": "shader-db", "Compute": COMPUTE, "Bundled": ""}

Run = dict[tuple[str, str], dict[str, float]]
"""The metrics of each shader, by its name and stage."""
Table = Iterator[Sequence[str]]
"""The heading, then the rows."""

CHANGES = ["In sum", "Geometric mean", "Helped", "Hurt"]
HEADINGS = {
    "inst": "Instructions",
    "tuples": "Tuples",
    "clauses": "Clauses",
    "quadwords": "Quadwords",
    "spills": "Spills",
    "fills": "Fills",
    "spills+fills": "Spills and fills",
    "spill_cost": "Spill cost",
    "spill_words": "Spill words",
    "moves": "Moves",
    "recomputes": "Recomputed",
    "runtime": "Runtime",
    "half": "At half threads",
    "last_uses": "Marked reads",
}


def total(run: Run, metric: str) -> float:
    if metric == "half":
        return sum(row["threads"] == 1 for row in run.values())
    return sum(row[name] for row in run.values() for name in metric.split("+"))


def totals(run: Run, metrics: str) -> list[str]:
    return [f"{total(run, metric):,.0f}" for metric in metrics.split()]


def headings(metrics: str) -> list[str]:
    return [HEADINGS.get(metric, f"`{metric}`") for metric in metrics.split()]


def percent(ratio: float) -> str:
    return f"{ratio - 1:+.1%}".replace("-", "−")


def change(before: Run, after: Run, metric: str) -> list[str]:
    """Both totals, the change in sum and in geometric mean, and the shaders helped and hurt."""
    if before.keys() != after.keys():
        raise SystemExit(f"the runs differ in their shaders: {before.keys() ^ after.keys()}")
    pairs = [(total({key: before[key]}, metric), total({key: after[key]}, metric)) for key in before]
    has_mean = metric in ("inst", "tuples", "clauses", "quadwords")
    return [
        *totals(before, metric),
        *totals(after, metric),
        percent(total(after, metric) / total(before, metric)),
        percent(geometric_mean(new / old for old, new in pairs if old and new)) if has_mean else "",
        str(sum(new < old for old, new in pairs)),
        str(sum(new > old for old, new in pairs)),
    ]


class Figures:
    def __init__(self, rabench: Path, corpus: Path, spirv_cache: str) -> None:
        self.corpus = corpus
        self.environment = {"RABENCH_CACHE": spirv_cache, **os.environ}
        self.rabench = rabench
        self.run = cache(self.measure)

    def measure(self, inputs: str, allocator: str) -> Run:
        command = [str(self.rabench), "run", *inputs.split(), "-a", allocator, "--format", "json"]
        done = subprocess.run(
            command, cwd=self.corpus, env=self.environment, stdout=subprocess.PIPE, check=False
        )
        if done.returncode != 0:
            raise SystemExit(f"{shlex.join(command)} exited with {done.returncode}")
        rows = json.loads(done.stdout)["rows"]
        return {(row["shader"], row["stage"]): row for row in rows if "inst" in row}

    def mesa_26(self, target: str) -> tuple[Run, Run]:
        """Mesa's own statistics, and those of `lcra` for the same programs."""
        ours = self.run(f"mesa-26/{target}/corpus --no-opt", "lcra")
        stages = dict(ours.keys())
        theirs: Run = {}
        for line in (self.corpus / "mesa-26" / target / "stats.log").read_text().splitlines():
            line = re.sub(r"(\d+):(\d+) spills:fills", r"\1 spills, \2 fills", line)
            pairs = re.findall(r"([\d.]+) ([^,]+)", line.partition(" shader: ")[2])
            name = line.split()[0]
            row = {metric.replace("instrs", "inst"): float(value) for value, metric in pairs}
            theirs[name, stages[name]] = row
        return theirs, ours

    def each(self, inputs: str, allocators: Sequence[str], metrics: str) -> Table:
        yield ["Allocator", *headings(metrics)]
        for allocator in allocators:
            yield [f"`{allocator}`", *totals(self.run(inputs, allocator), metrics)]

    def headline(self) -> Table:
        yield ["", "Mesa 26.1", "`lcra`", *CHANGES[:2]]
        for target, name, metrics in [
            ("bifrost", "Bifrost", "inst tuples clauses spills+fills half"),
            ("valhall", "Valhall", "inst spills+fills half"),
            ("adreno", "[Adreno 630](docs/adreno.md#figures)", "inst"),
            ("gen12", "[Tiger Lake](docs/gen12.md#figures)", "inst"),
        ]:
            for metric in metrics.split():
                label = f"{name} {HEADINGS[metric].lower()}"
                yield [label, *change(*self.mesa_26(target), metric)[:4]]

    def against_mesa(self) -> Table:
        yield ["Target", "Metric", "Mesa 26.1", "`lcra`", *CHANGES]
        for target, metrics in [("bifrost", "inst tuples clauses"), ("valhall", "inst")]:
            for metric in f"{metrics} spills fills half".split():
                yield [target.title(), HEADINGS[metric], *change(*self.mesa_26(target), metric)]

    def bifrost(self) -> Table:
        metrics = "inst tuples clauses spills fills spill_cost spill_words moves runtime half"
        yield ["Registers", "Allocator", *headings(metrics)]
        for registers in ["64", "32", "24"]:
            for allocator in [*HEURISTICS, "exact"]:
                row = totals(self.run(f"{BIFROST} --registers {registers}", allocator), metrics)
                yield [registers, f"`{allocator}`", *row[:-1], row[-1] if registers == "64" else ""]

    def valhall(self) -> Table:
        metrics = "inst spills fills spill_cost spill_words moves runtime half"
        return self.each(VALHALL, [*HEURISTICS, "exact"], metrics)

    def last_uses(self) -> Table:
        return self.each(VALHALL, HEURISTICS, "last_uses")

    def sources(self) -> Table:
        metrics = "inst tuples clauses spills+fills spill_cost runtime half"
        yield ["Shaders", "Allocator", *headings(metrics)]
        for name, inputs in SOURCES.items():
            for allocator in HEURISTICS:
                yield [name, f"`{allocator}`", *totals(self.run(inputs, allocator), metrics)]

    def options(self) -> Table:
        metrics = "inst tuples clauses spill_cost spill_words moves runtime"
        inputs = f"{BIFROST} --registers 32"
        yield ["Setting", *headings(metrics)]
        yield ["Default", *totals(self.run(inputs, "lcra"), metrics)]
        for setting in ["coalesce=off", "prespill=off", "spread=off", "straight=off", "effort=low"]:
            yield [f"`{setting}`", *totals(self.run(inputs, f"lcra:{setting}"), metrics)]
        without = self.run(f"{inputs} --disable recompute", "lcra")
        yield ["`--disable recompute`", *totals(without, metrics)]

    def adreno(self) -> Table:
        metrics = "inst nops mov (ss) (sy) full"
        heading, *rows = self.each("mesa-26/adreno/corpus --no-opt", HEURISTICS[::-1], metrics)
        yield from [heading, ["Mesa 26.1", *totals(self.mesa_26("adreno")[0], metrics)], *rows]

    def gen12(self) -> Table:
        allocators = ["lcra", "briggs", "ssa", "linear-scan"]
        return self.each("mesa-26/gen12/corpus --no-opt", allocators, "inst syncs bank_conflicts")

    def modifier_propagation(self) -> Table:
        yield ["Metric", "Without", "With", *CHANGES]
        runs = self.run("shader-db --disable mod-prop", "lcra"), self.run("shader-db", "lcra")
        for metric in ["inst", "tuples", "clauses", "quadwords"]:
            yield [HEADINGS[metric], *change(*runs, metric)]

    def regalloc2_algorithms(self) -> Table:
        allocators = ["regalloc2:algorithm=ion", "regalloc2:algorithm=fastalloc"]
        return self.each("", allocators, "inst spills+fills spill_cost half")

    def regalloc2_orders(self) -> Table:
        yield ["Spill cost, for Bifrost", "`order=loops`", "`order=given`"]
        for name, inputs in {**SOURCES, "Mesa 22.3's listings": BIFROST}.items():
            runs = [self.run(inputs, spec) for spec in ["regalloc2", "regalloc2:order=given"]]
            yield [name, *(totals(run, "spill_cost")[0] for run in runs)]

    def policies(self) -> Table:
        inputs = f"{BIFROST} --registers 32"
        example = f"exec:python3 {shlex.quote(str(ROOT / 'examples/python/furthest.py'))}"
        ssa, furthest = self.run(inputs, "ssa"), self.run(inputs, example)
        yield ["Priority", "`spill_cost`", "Against `ssa`"]
        yield ["The distance, as above", *change(ssa, furthest, "spill_cost")[1:3]]
        own = "The distance, doubled if `stored` and not `entering`. This is `ssa`"
        yield [own, *totals(ssa, "spill_cost"), ""]

    def bound(self) -> Table:
        inputs = f"{BIFROST} --registers 32 --disable recompute"
        bound = total(self.run(f"{inputs} --bound", "lcra"), "spill_bound")
        yield ["Allocator", "`spill_cost`", "`spill_bound`", "Share"]
        for allocator in ["ssa", "lcra"]:
            cost = total(self.run(inputs, allocator), "spill_cost")
            yield [f"`{allocator}`", f"{cost:,.0f}", f"{bound:,.0f}", f"{bound / cost:.0%}"]


def markdown(table: Table) -> str:
    heading, *rows = table
    lines = [("| " + " | ".join(row) + " |\n").replace("  ", " ") for row in [heading, *rows]]
    return "".join([lines[0], "|---" * len(heading) + "|\n", *lines[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rabench", type=Path, help="a release build")
    parser.add_argument("corpus", type=Path, help="the folder of real shaders that CI reads")
    parser.add_argument("names", nargs="*", help="the tables to rewrite (default: all)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as spirv_cache:
        figures = Figures(arguments.rabench.resolve(), arguments.corpus, spirv_cache)

        def rewrite(found: re.Match[str]) -> str:
            if arguments.names and found["name"] not in arguments.names:
                return found[0]
            table: Callable[[], Table] = getattr(figures, found["name"])
            return found["marker"] + markdown(table())

        for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
            marked = r"(?P<marker><!-- figures: (?P<name>\w+) -->\n\n)(?:\|.*\n)*"
            page.write_text(re.sub(marked, rewrite, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
