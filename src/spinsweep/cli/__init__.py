"""The `spinsweep` command."""
