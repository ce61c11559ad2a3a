"""Finding where one long record changes."""
