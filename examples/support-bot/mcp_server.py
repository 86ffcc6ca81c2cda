"""Offers the bot's order look-up as an MCP tool."""

from app import get_order
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")


@server.tool()
def order_status(order_id: str) -> str:
    """Say how far an order has got."""
    return get_order(order_id)["status"]


server.run()
