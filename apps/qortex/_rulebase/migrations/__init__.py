"""The stores' tables, and all that reads an older store.

Nothing here imports the rest of the project, so a released step does the same for ever. A later
release adds a step after these.
"""

from qortex._rulebase.migrations import buildlog, graph

UPGRADES = {"qortex": graph.upgrade, "buildlog": buildlog.upgrade}
