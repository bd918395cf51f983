"""The dashboard's side of the conversation with the kiosks."""
