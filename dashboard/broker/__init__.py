"""The embedded broker, the site's certificate authority, and who may use which topic."""
