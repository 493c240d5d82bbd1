"""MCP servers as an arm's tools, through the official SDK."""
