"""The servers: MCP on stdio, and over HTTP with a JSON API and a web page."""
