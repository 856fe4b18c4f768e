"""The MCP server: the buildlog functions as tools, under the names that buildlog gives them."""
