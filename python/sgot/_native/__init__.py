"""The way to the C++ core: loading it, lending it LAPACK, and packing arrays for it."""
