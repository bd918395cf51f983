"""The records, on SQLite or PostgreSQL."""
