#!/usr/bin/env python3
"""An eviction policy: spill the word whose next read is furthest away. The rest is `ssa`.

rabench bench --allocator 'ssa,exec:python3 examples/python/furthest.py'
"""

import json
import sys


def priority(candidate: dict[str, int]) -> float:
    """The candidate with the highest priority is evicted first."""
    return candidate["distance"]


sys.stdin.readline()  # rabench's greeting.
print(json.dumps({"protocol": 2, "decides": "evictions"}), flush=True)
for line in sys.stdin:
    question = json.loads(line)
    priorities = [priority(candidate) for candidate in question["candidates"]]
    print(json.dumps({"id": question["id"], "priorities": priorities}), flush=True)
