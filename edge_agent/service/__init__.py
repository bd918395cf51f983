"""The unattended service: the agent, journal and broker link, wired up and watched."""
