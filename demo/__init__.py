"""`speechscreen demo`: the one package that may import the agent and the dashboard together."""
