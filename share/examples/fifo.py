#!/usr/bin/env python3
"""First come, first served, for `simulate --policy 'external:command=python3 fifo.py'`.

gpusched-external(7) describes the lines.
"""

import heapq
import sys

queues: dict[str, list[tuple[int, int]]] = {}  # one for each partition


def starts(job: int) -> bool:
    print("try", job, flush=True)
    return sys.stdin.readline().startswith("yes")


for line in sys.stdin:
    word, *rest = line.split()
    if word == "arrive":
        facts = dict(fact.split("=") for fact in rest[1:])
        queue = queues.setdefault(facts.get("partition", ""), [])
        heapq.heappush(queue, (int(facts["order"]), int(rest[0])))
    elif word == "cancel":
        for queue in queues.values():
            queue[:] = sorted(entry for entry in queue if entry[1] != int(rest[0]))
    elif word == "decide":
        open_queues = [queue for queue in queues.values() if queue]
        while open_queues:
            queue = min(open_queues, key=lambda queue: queue[0])
            started = starts(queue[0][1])
            if started:
                heapq.heappop(queue)
            if not started or not queue:
                open_queues = [other for other in open_queues if other is not queue]
        print("done", flush=True)
