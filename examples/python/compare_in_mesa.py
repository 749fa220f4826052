#!/usr/bin/env python3
"""Compiles .shader_test files in a hooked Mesa, and sets its statistics against rabench's predictions.

It prints the tables of docs/in-a-driver.md. It fails if the library declines a shader, or if the code
that Mesa made with it does not pass `rabench run --allocator driver --verify`.
"""

import argparse
import csv
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from dump_shaders import Gl, link, printing_to

GPU_IDS = {"bifrost": "7212", "bifrost-v6": "6221", "valhall": "9093"}
MESAS_OWN = "mesa"
FIGURES = {"Instructions": "inst", "Tuples": "tuples", "Clauses": "clauses", "Threads": "threads",
           "Spills and fills": "accesses"}


class Program(NamedTuple):
    """What is counted of one compiled program. Valhall has no tuples or clauses."""

    file: str
    stage: str
    inst: int
    tuples: int
    clauses: int
    threads: int
    accesses: int


@dataclass
class Run:
    """What one allocator made of all the files. The times are the processor's, in seconds."""

    files: int = 0
    programs: list[Program] = field(default_factory=list)
    allocating: list[float] = field(default_factory=list)  # By program.
    compiling: float = 0

    def add(self, file: Path, output: str, seconds: float) -> None:
        if refusal := re.search(r"^rabench: falling back.*", output, re.MULTILINE):
            sys.exit(f"error: {file}: {refusal[0]}")
        self.files += 1
        self.compiling += seconds
        self.allocating += [int(ns) / 1e9 for ns in re.findall(r"rabench: allocated in (\d+) ns", output)]
        for stage, line in re.findall(r"(MESA_SHADER_\w+) shader: (.*spills:fills)", output):
            counts = {name: int(n) for n, name in re.findall(r"\b(\d+) (inst|tuples|clauses|threads)", line)}
            accesses = sum(map(int, line.split()[-2].split(":")))
            self.programs.append(Program(str(file), stage, counts["inst"], counts.get("tuples", 0),
                                         counts.get("clauses", 0), counts["threads"], accesses))


def compile_all(shaders: Path, folders: dict[str, Path]) -> dict[str, Run]:
    """Compiles each file with each allocator, and keeps Mesa's output in that allocator's folder."""
    gl, runs = Gl(), {allocator: Run() for allocator in folders}
    for number, test in enumerate(sorted(shaders.rglob("*.shader_test"))):
        name, text = test.relative_to(shaders).with_suffix(".txt"), test.read_bytes()
        # They take turns to go first, so that none always finds the caches warm.
        for allocator in list(folders)[:: 1 if number % 2 else -1]:
            os.environ["RABENCH_ALLOCATOR"] = allocator
            dump, start = folders[allocator] / name, time.process_time()
            with printing_to(dump):
                is_linked = link(gl, text)
            seconds, output = time.process_time() - start, dump.read_text("latin-1")
            if is_linked and "spills:fills" in output:
                runs[allocator].add(name, output, seconds)
            else:
                dump.unlink()
                print(f"passed over, as it gives no program: {test}", file=sys.stderr)
    return runs


def in_mesa(arguments: argparse.Namespace, gpu: str, debug: str, folders: dict[str, Path]) -> dict[str, Run]:
    """`compile_all` in a new process, since Mesa and the loader read their variables once."""
    libraries = arguments.libraries.resolve()
    variables = {
        "LD_PRELOAD": str(libraries / "libpanfrost_noop_drm_shim.so"),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(libraries), os.getenv("LD_LIBRARY_PATH")])),
        "LIBGL_DRIVERS_PATH": str(libraries / "dri"),
        "MESA_LOADER_DRIVER_OVERRIDE": "panfrost",
        "PAN_GPU_ID": GPU_IDS[gpu],
        "BIFROST_MESA_DEBUG": debug,
        "MESA_SHADER_CACHE_DISABLE": "true",
        "MESA_GL_VERSION_OVERRIDE": "4.6COMPAT",
        "MESA_GLSL_VERSION_OVERRIDE": "460",
        "allow_glsl_extension_directive_midshader": "true",
        "RABENCH_TIME": "1",
        "PYTHONUNBUFFERED": "",  # It would make Mesa write its dumps a word at a time.
    }
    spawn = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, variables), ProcessPoolExecutor(1, spawn) as pool:
        try:
            runs = pool.submit(compile_all, arguments.shaders, folders).result()
        except BrokenProcessPool:
            sys.exit(f"error: Mesa crashed. Its last words are in the newest file below {arguments.out}")
    if not all(run.allocating for run in runs.values()):
        sys.exit(f"error: nothing compiled, or the Mesa in {libraries} has not been hooked")
    return runs


def in_rabench(rabench: str, dumps: Path, *options: str) -> list[Program]:
    """What `rabench run` counts for the programs in the dumps."""
    command, programs = [rabench, "run", "--no-opt", "--format", "csv", *options], []
    # A row has only its file's name, which is unique only in its folder.
    for folder in sorted({dump.parent for dump in dumps.rglob("*.txt")}):
        run = subprocess.run([*command, *folder.glob("*.txt")], capture_output=True, text=True, check=False)
        with (dumps.parent / "rabench.log").open("a") as log:
            log.write(run.stderr)
        if run.returncode:
            sys.exit(f"{run.stderr}error: `{' '.join(command)}` failed on the files in {folder}")
        programs += [
            Program(str(folder.relative_to(dumps) / row["shader"]), row["stage"], int(row["inst"]),
                    int(row.get("tuples") or 0), int(row.get("clauses") or 0), int(row["threads"]),
                    int(row["spills"]) + int(row["fills"]))
            for row in csv.DictReader(run.stdout.splitlines())
        ]
    return programs


def change(before: float, after: float) -> str:
    return f"{after / before - 1:+.2%}".replace("-", "−") if before else ""


def compare(arguments: argparse.Namespace, gpu: str) -> None:
    out, allocator = arguments.out / gpu, arguments.allocator
    timed = in_mesa(arguments, gpu, "shaderdb", {MESAS_OWN: out / "before", allocator: out / "after"})
    before, after = timed[MESAS_OWN], timed[allocator]
    dumped = in_mesa(arguments, gpu, "shaders,verbose,shaderdb", {allocator: out / "dumps"})[allocator]
    predicted = in_rabench(arguments.rabench, out / "dumps", "--target", gpu, "--allocator", allocator)
    verified = in_rabench(arguments.rabench, out / "dumps", "--target", gpu, "--allocator", "driver", "--verify")
    if dumped.programs != after.programs or not len(predicted) == len(verified) == len(after.programs):
        sys.exit(f"error: the dumps in {out} are not of the programs that were timed")

    different = Counter(after.programs) - Counter(predicted)
    (out / "differences.txt").write_text("".join(f"{program}\n" for program in different.elements()))
    print(f"{gpu}: {after.files} files, {len(after.programs):,} programs, all verified. "
          f"{different.total():,} differ from the prediction.\n")
    print(f"| | Mesa's allocator | `{allocator}` in Mesa | Change | Predicted | Off by |\n|---|---|---|---|---|---|")
    for title, figure in FIGURES.items():
        old, new, said = (sum(getattr(it, figure) for it in programs)
                          for programs in (before.programs, after.programs, predicted))
        if old or new or said:
            print(f"| {title} | {old:,} | {new:,} | {change(old, new)} | {said:,} | {change(said, new)} |")
    for title, then, now in [
        ("Allocation, s", sum(before.allocating), sum(after.allocating)),
        ("Allocation of the median program, µs", 1e6 * median(before.allocating), 1e6 * median(after.allocating)),
        ("Whole compilation, s", before.compiling, after.compiling),
    ]:
        print(f"| {title} | {then:.2f} | {now:.2f} | {change(then, now)} | | |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", type=Path, help="a folder of .shader_test files")
    parser.add_argument("libraries", type=Path, help="the folder in which Mesa installed libEGL and its drm-shim")
    parser.add_argument("out", type=Path, help="a new folder for what Mesa prints")
    parser.add_argument("--allocator", default="lcra", help="a spec of the library's (default: lcra)")
    parser.add_argument("--gpu", choices=GPU_IDS, action="append", help="default: bifrost and valhall")
    parser.add_argument("--rabench", default="rabench", help="the program, of the library's revision")
    arguments = parser.parse_args()
    for is_wrong, cause in [
        (not any(arguments.shaders.rglob("*.shader_test")), f"there is no .shader_test file in {arguments.shaders}"),
        (not (arguments.libraries / "libpanfrost_noop_drm_shim.so").exists(),
         f"Panfrost's drm-shim is not in {arguments.libraries}"),
        (arguments.out.exists(), f"{arguments.out} exists"),
        (arguments.allocator == MESAS_OWN, "Mesa's allocator is what the other is compared with"),
        (not shutil.which(arguments.rabench), f"there is no program {arguments.rabench}"),
    ]:
        if is_wrong:
            parser.error(cause)
    for gpu in arguments.gpu or ["bifrost", "valhall"]:
        compare(arguments, gpu)


if __name__ == "__main__":
    main()
