"""The solvers on several processes, each of which holds some rows."""
