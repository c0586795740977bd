"""Memory for agents that are built with a framework. Each framework is an extra of the package."""
