// The LAPACK routines that the estimator borrows from SciPy, so that none needs to be linked.
#pragma once

#include <functional>

namespace sgot {

// Gives a routine's address from its name and its arguments, spelled c (char*), i (int*),
// d (double*) and z (complex*).
using RoutineFinder = std::function<void*(const char* name, const char* arguments)>;

// To be called once, before the first fit.
void load_lapack(const RoutineFinder& find);

}  // namespace sgot
