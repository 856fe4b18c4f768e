# What the commands use. `__init__.py` reads this list, and imports each name on its first use.

from qortex.agents.clients import CLIENTS as CLIENTS
from qortex.hooks.doctor import Diagnosis as Diagnosis
from qortex.hooks.doctor import diagnose as diagnose
from qortex.hooks.guards import Ruling as Ruling
from qortex.hooks.guards import is_guarded as is_guarded
from qortex.hooks.running import run_hook as run_hook
from qortex.hooks.scanning import find_transcripts as find_transcripts
from qortex.hooks.scanning import scan as scan
from qortex.hooks.setup import set_up as set_up
from qortex.hooks.setup import take_down as take_down
