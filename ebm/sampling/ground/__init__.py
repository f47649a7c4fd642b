"""The search for ground states."""
