"""One file for each command. A command picks its stages and hands them to the engine."""
