"""The steps, wired together on Ray Data and Ray Train. Only this package imports Ray."""
