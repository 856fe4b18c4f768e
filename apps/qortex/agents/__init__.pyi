# The public names. `__init__.py` reads this list, and imports each name on its first use.

from qortex._rulebase.instructions.splitting import LeftOut as LeftOut
from qortex.agents.importing import InstructionFile as InstructionFile
from qortex.agents.importing import read_instruction_files as read_instruction_files
from qortex.agents.launching import launcher as launcher
from qortex.agents.launching import launcher_is_current as launcher_is_current
from qortex.agents.launching import write_launcher as write_launcher
from qortex.agents.mcp import Registration as Registration
from qortex.agents.mcp import register_server as register_server
from qortex.agents.mcp import serve as serve
from qortex.agents.mcp import server_problem as server_problem
from qortex.agents.mcp import unregister_server as unregister_server
from qortex.agents.rendering import NothingToRender as NothingToRender
from qortex.agents.rendering import RenderedFile as RenderedFile
from qortex.agents.rendering import Rendering as Rendering
from qortex.agents.rendering import render_rules as render_rules
from qortex.agents.rendering import stale_files as stale_files
