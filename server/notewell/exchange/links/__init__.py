"""Memory that is shared where it is: rules files, other agents, Kilo, and moved repositories."""
