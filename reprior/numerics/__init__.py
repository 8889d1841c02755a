"""Numerical routines on plain arrays: kernels, solvers on the simplex, density ratios, bins and weighted statistics."""
