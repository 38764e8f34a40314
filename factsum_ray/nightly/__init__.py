"""The scheduled job: gather what is new, summarise it with pinned runs, and leave a dated partition."""
