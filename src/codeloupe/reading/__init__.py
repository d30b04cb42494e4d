"""What do these lines say, and who wrote them? Plain results, which the JSON APIs and the MCP tools share."""
