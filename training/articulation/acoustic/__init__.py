"""The acoustic stage. Only this package needs torch."""
