// The core borrows its few LAPACK routines from SciPy, so that none needs to be linked.
#pragma once

namespace sgot {

// Gives a routine's address from its name and its arguments, spelled c (char*), i (int*),
// d (double*) and z (complex*). It is called from any thread, when a routine is first needed.
using RoutineFinder = void* (*)(const char* name, const char* arguments);

void set_lapack_source(RoutineFinder find);

}  // namespace sgot
