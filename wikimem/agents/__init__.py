"""What ties a vault to agents: hooks, and the settings of their programs."""
