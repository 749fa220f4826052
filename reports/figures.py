#!/usr/bin/env python3
"""Measures the manual's tables again, and rewrites them in place.

A table is rewritten if the line `<!-- figures: NAME -->` comes before it. NAME is a function here.
The sentences around it are left to you, so read `git diff` afterwards.
docs/performance.md says what the corpus folder must hold.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import correlation, geometric_mean, median

ROOT = Path(__file__).resolve().parent.parent
HEURISTICS = ["lcra-classic", "regalloc2", "linear-scan", "briggs", "ssa", "lcra"]
# What `rabench run` is given for each corpus. Paths are within the corpus folder.
BIFROST = "mesa-ir/bifrost --no-opt"
VALHALL = "mesa-ir/valhall --no-opt --target valhall"
COMPUTE = "compute/vello compute/ncnn compute/ggml/spirv"
SOURCES = {"shader-db": "shader-db", "Compute": COMPUTE, "Bundled": ""}
RUNTIMES = ["runtime", "runtime_fast_memory", "runtime_slow_memory"]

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
# Mesa's names for the metrics that rabench spells otherwise.
SPELLINGS = {"instrs": "inst", "t": "texture", "v": "vary", "ls": "ldst"}
# What Mesa and rabench both count on Mali, apart from `threads`.
MALI_METRICS = "inst tuples clauses cycles arith fma cvt sfu texture vary ldst quadwords loops spills fills"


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


def ranks(values: Sequence[float]) -> list[float]:
    """Each value's place in their order. Equal values share the mean of their places."""
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]


def read_log(path: Path) -> Run:
    """Mesa's statistics, under rabench's names for the metrics."""
    run: Run = {}
    for line in path.read_text().splitlines():
        line = re.sub(r"(\d+):(\d+) spills:fills", r"\1 spills, \2 fills", line)
        name, stage, figures = re.split(" - | shader: ", line, maxsplit=2)
        pairs = re.findall(r"([\d.]+) ([^,]+)", figures)
        row = {SPELLINGS.get(metric, metric): float(value) for value, metric in pairs}
        if "code size" in row:
            row["quadwords"] = row["code size"] / 16
        run[name, stage] = row
    return run


def excess_by_cause(explanation: str) -> Iterator[list[int]]:
    """For each shader whose schedules differ, the sums of the last four columns of its table of blocks."""
    for table in re.findall(r"^By block.*\n.*\n((?: .*\n)+)", explanation, re.MULTILINE):
        rows = [line.split() for line in table.splitlines()]
        totals = [row for row in rows if row[0] == "all"] or rows
        yield [sum(int(row[column]) for row in totals) for column in range(-4, 0)]


def only(run: Run, keys: Iterable[tuple[str, str]]) -> Run:
    return {key: run[key] for key in keys}


class Figures:
    def __init__(self, rabench: Path, corpus: Path, spirv_cache: str) -> None:
        self.corpus = corpus
        self.environment = {"RABENCH_CACHE": spirv_cache, **os.environ}
        self.rabench = rabench
        self.run = cache(self.measure)

    def execute(self, inputs: str, allocator: str) -> subprocess.CompletedProcess[str]:
        return self.call("run", *inputs.split(), "-a", allocator, "--format", "json")

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.rabench), *arguments]
        done = subprocess.run(
            command, cwd=self.corpus, env=self.environment, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise SystemExit(f"{done.stderr}{shlex.join(command)} exited with {done.returncode}")
        return done

    def measure(self, inputs: str, allocator: str) -> Run:
        rows = json.loads(self.execute(inputs, allocator).stdout)["rows"]
        return {(row["shader"], row["stage"]): row for row in rows if "inst" in row}

    def mesa_26(self, target: str, allocator: str = "lcra") -> tuple[Run, Run]:
        """Mesa's own statistics, and an allocator's for the same programs."""
        theirs = read_log(self.corpus / "mesa-26" / target / "stats.log")
        return theirs, self.run(f"mesa-26/{target}/corpus --no-opt", allocator)

    def each(self, inputs: str, allocators: Sequence[str], metrics: str) -> Table:
        yield ["Allocator", *headings(metrics)]
        for allocator in allocators:
            yield [f"`{allocator}`", *totals(self.run(inputs, allocator), metrics)]

    def headline(self) -> Table:
        yield ["", "Mesa 26.1", "`lcra`", *CHANGES[:2]]
        for target, name, metrics in [
            ("bifrost", "Bifrost", "inst tuples clauses spills+fills half"),
            ("valhall", "Valhall", "inst spills+fills half"),
            ("adreno", "Adreno 630", "inst"),
            ("gen12", "Tiger Lake", "inst"),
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
        metrics = "inst spills fills spill_cost spill_words moves last_uses runtime half"
        return self.each(VALHALL, [*HEURISTICS, "exact"], metrics)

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
        yield ["The distance to the next read", *change(ssa, furthest, "spill_cost")[1:3]]
        own = "The same, doubled if `stored` and not `entering`, as in `ssa`"
        yield [own, *totals(ssa, "spill_cost"), ""]

    def bound(self) -> Table:
        inputs = f"{BIFROST} --registers 32 --disable recompute"
        bound = total(self.run(f"{inputs} --bound", "lcra"), "spill_bound")
        yield ["Allocator", "`spill_cost`", "`spill_bound`", "Share"]
        for allocator in ["ssa", "lcra"]:
            cost = total(self.run(inputs, allocator), "spill_cost")
            yield [f"`{allocator}`", f"{cost:,.0f}", f"{bound:,.0f}", f"{bound / cost:.0%}"]

    def fidelity(self) -> Table:
        totalled = ["Instructions", "Mesa's", "Spills and fills", "Mesa's"]
        yield ["Mesa", "Target", "Registers", "Programs", "Identical", *totalled]

        def compare(theirs: Run, ours: Run, metrics: str) -> list[str]:
            identical = sum(
                # Mesa prints its fractions from single precision.
                all(abs(row[it] - ours[key][it]) < 1e-3 for it in metrics.split() if it in row)
                for key, row in theirs.items()
            )
            sums = [total(run, it) for it in ["inst", "spills+fills"] for run in [ours, theirs]]
            return [f"{figure:,.0f}" for figure in [len(theirs), identical, *sums]]

        for target in ["bifrost", "valhall"]:
            theirs, ours = self.mesa_26(target, "lcra-classic")
            keys = [key for key, row in theirs.items() if not row["spills"]]
            row = compare(only(theirs, keys), only(ours, keys), f"{MALI_METRICS} threads")
            yield ["26.1", target.title(), "64", *row]
        for target, inputs, budgets in [("bifrost", BIFROST, [32, 24]), ("valhall", VALHALL, [32])]:
            theirs = read_log(self.corpus / f"mesa-stats/{target}.log")
            row = compare(theirs, self.run(inputs, "lcra-classic"), f"{MALI_METRICS} threads")
            yield ["22.3", target.title(), "64", *row]
            for budget in budgets:
                theirs = read_log(self.corpus / f"mesa-stats/{target}-{budget}-registers.log")
                ours = self.run(f"{inputs} --registers {budget}", "lcra-classic")
                yield ["22.3", target.title(), str(budget), *compare(theirs, ours, MALI_METRICS)]

    def classic_spills(self) -> Table:
        yield ["Target", "Spills", "Mesa 26.1's", "Fills", "Mesa 26.1's"]
        for target in ["bifrost", "valhall"]:
            theirs, ours = self.mesa_26(target, "lcra-classic")
            keys = [key for key, row in theirs.items() if row["spills"]]
            runs = [only(ours, keys), only(theirs, keys)]
            yield [target.title(), *(totals(run, it)[0] for it in ["spills", "fills"] for run in runs)]

    def half_precision(self) -> Table:
        yield ["ncnn", "Instructions", "Pressure, summed"]
        for precision in ["fp32", "fp16"]:
            yield [precision, *totals(self.run(f"compute/ncnn/{precision}", "lcra"), "inst pressure")]

    def passes_against_mesa(self) -> Table:
        theirs = read_log(self.corpus / "mesa-stats/source/mesa-22.3-bifrost.log")
        ours = self.run("shader-db", "lcra")
        fragment = [key for key in theirs if key[1] == "MESA_SHADER_FRAGMENT"]
        plain = [
            key
            for key in fragment
            if not theirs[key]["spills"]
            and b"blend_support" not in (self.corpus / "shader-db" / key[0]).read_bytes()
        ]
        yield ["Shaders", "Count", "Instructions", "Mesa's", "Ratio of totals", "Median ratio"]
        for name, keys in [("All", fragment), ("Without those two groups", plain)]:
            own, mesa = (total(only(run, keys), "inst") for run in [ours, theirs])
            middle = median(ours[key]["inst"] / theirs[key]["inst"] for key in keys)
            yield [name, str(len(keys)), f"{own:,.0f}", f"{mesa:,.0f}", f"{own / mesa:.2f}", f"{middle:.2f}"]

    def spilling_for_occupancy(self) -> tuple[Run, Run, list[Run]]:
        """The kernels without the flag and with it, and those that pass each question in turn."""
        usual, spilling = (self.run(COMPUTE + flag, "lcra") for flag in ["", " --spill-for-occupancy"])
        half = [key for key in usual if usual[key]["threads"] == 1]
        full = [key for key in half if spilling[key]["threads"] == 2]
        faster = [key for key in full if spilling[key]["runtime"] < usual[key]["runtime"]]
        firm = [key for key in faster if all(spilling[key][it] < usual[key][it] for it in RUNTIMES)]
        return usual, spilling, [only(usual, keys) for keys in [half, full, faster, firm]]

    def occupancy(self) -> Table:
        yield ["Kernels", "Count"]
        questions = ["At half threads without the flag", "Of those, at full threads with it"]
        questions += ["Of those, faster", "Of those, firmly faster"]
        for question, kernels in zip(questions, self.spilling_for_occupancy()[2]):
            yield [question, str(len(kernels))]

    def firm_gains(self) -> Table:
        usual, spilling, (*_, firm) = self.spilling_for_occupancy()
        yield ["Kernel", "Spills and fills", "Change", "Latency halved", "Latency doubled"]
        ratios = {key: [spilling[key][it] / usual[key][it] for it in RUNTIMES] for key in firm}
        for key in sorted(firm, key=ratios.__getitem__):
            accesses = totals(only(spilling, [key]), "spills+fills")
            yield [f"`{key[0]}`", *accesses, *map(percent, ratios[key])]

    def correlations(self) -> Table:
        theirs, ours = self.mesa_26("gen12")
        cycles = {key: row["cycles"] for key, row in theirs.items()}
        width = {key: int(key[1].partition("SIMD")[2]) for key in theirs}
        samples = {"`cycles`": cycles, "`cycles` for each lane": {k: cycles[k] / width[k] for k in cycles}}
        for simd in [8, 16, 32]:
            samples[f"`cycles`, within SIMD{simd}"] = {k: cycles[k] for k in cycles if width[k] == simd}
        yield ["Against", "`runtime`", "The instruction count alone"]
        for name, sample in samples.items():
            own = [ranks([ours[key][metric] for key in sample]) for metric in ["runtime", "inst"]]
            yield [name, *(f"{correlation(it, ranks(list(sample.values()))):.2f}" for it in own)]

    def reach(self) -> Table:
        allocators = ["lcra-classic", "lcra", "linear-scan"]
        yield ["Registers", "Blocks", *(f"Spills and fills of `{it}`" for it in allocators)]
        for registers in ["64", "24"]:
            runs = [self.execute(f"{BIFROST} --verify -r {registers}", it) for it in allocators]
            shares = [re.findall(r"\(([\d.]+%)\) (?:blocks|spills)", run.stderr) for run in runs]
            yield [registers, shares[0][0], *(accesses for _, accesses in shares)]

    def causes(self) -> Table:
        shares = ["Harmful reuse", "Edits", "Helpful reuse", "No cause"]
        yield ["Target", "Against", "Shaders that differ", "With some cause", "Excess", *shares]
        for target in ["bifrost", "valhall", "a630", "tgl"]:
            files = {name.partition("#")[0] for name, _ in self.run(f"-t {target}", "lcra")}
            for rival in ["lcra-classic", "lcra:spread=off"]:
                texts = [self.call("explain", it, "-t", target, "-b", rival).stdout for it in files]
                shaders = [shader for text in texts for shader in excess_by_cause(text)]
                sums = [sum(column) for column in zip(*shaders)]
                counts = [len(shaders), sum(any(it[:-1]) for it in shaders), sum(sums)]
                parts = [f"{part / sum(sums):.0%}" for part in sums]
                yield [f"`{target}`", f"`{rival}`", *(f"{it:,}" for it in counts), *parts]


def markdown(table: Table) -> str:
    heading, *rows = table
    lines = [("| " + " | ".join(row) + " |\n").replace("  ", " ") for row in [heading, *rows]]
    return "".join([lines[0], "|---" * len(heading) + "|\n", *lines[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rabench", type=Path, help="a release build")
    parser.add_argument("corpus", type=Path, help="the folder of real shaders")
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
