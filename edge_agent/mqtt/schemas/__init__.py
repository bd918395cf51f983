"""What kiosks and subscribers say to each other: the only part of the agent that they share."""
