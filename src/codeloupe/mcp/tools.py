"""Every tool, by its name."""

from codeloupe.mcp.browsing import List, Outline, Read
from codeloupe.mcp.calling import Tool
from codeloupe.mcp.grep import Grep
from codeloupe.mcp.navigating import Definition, Graph, References
from codeloupe.mcp.past import Blame, History
from codeloupe.mcp.searching import Search

_ALL: tuple[type[Tool], ...] = (Search, Grep, Read, List, Outline, Definition, References, Blame, History, Graph)
TOOLS = {tool.name_in_protocol: tool for tool in _ALL}
