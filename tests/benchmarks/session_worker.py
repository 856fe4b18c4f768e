"""Prints the median seconds of a whole session in this process: session_worker.py ours|real"""

import statistics
import sys
import time
from pathlib import Path

if sys.argv[1] == "ours":
    from qortex import buildlog

    def session(number):
        buildlog.start_session("bug")
        buildlog.log_mistake("bug", f"Fault {number}")
        buildlog.end_session("accepted")

else:
    from buildlog.core import operations

    def session(number):
        operations.start_session(Path("buildlog"), error_class="bug", select_k=10)
        operations.log_mistake(Path("buildlog"), "bug", f"Fault {number}")
        operations.end_session(Path("buildlog"))


times = []
for number in range(30):
    started = time.perf_counter()
    session(number)
    times.append(time.perf_counter() - started)
print(statistics.median(times))
