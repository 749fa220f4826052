#!/usr/bin/env python3
"""The simplest correct allocator: every word lives in a spill slot of its own number.

Each instruction loads its sources and stores its results, so it has all the registers to itself.

    rabench bench --allocator 'exec:python3 examples/python/spill_all.py'
"""

import json
import sys

MOST_STEPS = 10_000  # Of the search for one instruction's registers.


def place(inst, words_of, allowed):
    """The first register of each source and result, or None if none are found."""
    sources, operands = len(inst["sources"]), inst["sources"] + inst["results"]
    # A result and the source that it is tied to start at one register, so they form one group.
    groups = {}
    for number, operand in enumerate(operands):
        groups.setdefault(operand.get("tied", number), []).append(number)

    def options(group):
        """Each base that the group can have, with the cells that it then fills."""
        members = [(number >= sources, operands[number]) for number in group]
        fixed = {operand["fixed"] for _, operand in members if "fixed" in operand}
        width = max(len(words_of(operand)) for _, operand in members)
        align = max(operand.get("align", 1) for _, operand in members)
        free = [r for r in allowed if r % align == 0 and allowed.issuperset(range(r, r + width))]
        # Bases that are round for the width leave the fewest gaps.
        size = 1 << (width - 1).bit_length()
        for base in fixed or sorted(free, key=lambda r: (r % size != 0, r)):
            yield base, [((is_result, base + offset), word) for is_result, operand in members
                         for offset, word in enumerate(words_of(operand)) if word is not None]

    def difficulty(group):
        return (any("fixed" in operands[number] for number in group), len(group),
                max(len(words_of(operands[number])) for number in group))

    bases, steps = [None] * len(operands), iter(range(MOST_STEPS))

    def search(pending, taken):
        if not pending:
            return True
        for (base, cells), _ in zip(options(pending[0]), steps):
            if all(taken.get(cell, word) == word for cell, word in cells):
                for number in pending[0]:
                    bases[number] = base
                if search(pending[1:], {**taken, **dict(cells)}):
                    return True
        return False

    return bases if search(sorted(groups.values(), key=difficulty, reverse=True), {}) else None


def allocate(problem):
    """The answer to one problem."""
    tiers = [number for number, tier in enumerate(problem["tiers"]) if tier["may_spill"]]
    if not tiers:
        return {"unsupported": "no tier may spill"}
    allowed = set(problem["tiers"][tiers[-1]]["allowed"])
    values, blocks = problem["values"], problem["blocks"]
    constants = {value["words"][0] for value in values if value["origin"] == "constant"}
    spare_slots = sum(len(value["words"]) for value in values)
    registers, edits, at = [], [], 0  # `at` is the instruction that new edits precede.

    def words_of(operand):
        return values[operand["value"]]["words"]

    def load(word, register):
        if word in constants:
            edits.append([at, {"remat": {"word": word, "to": register}}])
        elif word is not None:
            edits.append([at, {"fill": {"from": word, "to": register, "words": 1}}])

    def store(register, slot):
        edits.append([at, {"spill": {"from": register, "to": slot, "words": 1}}])

    def copy(word, slot):
        load(word, min(allowed))
        store(min(allowed), slot)

    for value in values:
        if isinstance(value["origin"], dict) and "preload" in value["origin"]:
            for offset, word in enumerate(value["words"]):
                store(value["origin"]["preload"] + offset, word)

    for block in blocks:
        for inst in block["insts"]:
            if inst is block["insts"][-1] and block["phi_sources"]:
                # Phis are renamed all at once, so read every source before writing any phi.
                pairs = zip(block["phi_sources"], blocks[block["successors"][0]]["phis"])
                pairs = [(values[source]["words"][0], values[phi]["words"][0]) for source, phi in pairs]
                pairs = [(source, phi) for source, phi in pairs if source is not None]
                for spare, (source, _) in enumerate(pairs, spare_slots):
                    copy(source, spare)
                for spare, (_, phi) in enumerate(pairs, spare_slots):
                    copy(spare, phi)
            bases = place(inst, words_of, allowed)
            if bases is None:
                return {"does_not_fit": {"at": at}}
            registers += bases
            for source, base in zip(inst["sources"], bases):
                for offset, word in enumerate(words_of(source)):
                    load(word, base + offset)
            at += 1
            for result, base in zip(inst["results"], bases[len(inst["sources"]):]):
                for offset, word in enumerate(words_of(result)):
                    store(base + offset, word)
    return {"allocation": {"tier": tiers[-1], "registers": registers, "edits": edits}}


def main():
    sys.stdin.readline()  # rabench's version. It checks that ours is the same.
    print(json.dumps({"protocol": 1}), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **allocate(request["problem"])}), flush=True)


if __name__ == "__main__":
    main()
