"""How workers come by their model, and keep it current. Start at `supply`."""
