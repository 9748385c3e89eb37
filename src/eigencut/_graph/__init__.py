"""The checked graph, its operators, and the ways to build one."""
