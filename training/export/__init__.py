"""From a fitted model to a bundle that the agent loads."""
