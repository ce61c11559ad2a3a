#include "support/build_info.hpp"

#include <Eigen/Core>

#include "support/simd.hpp"

namespace sgot {
namespace {

std::string version(int first, int second, int third) {
  return std::to_string(first) + '.' + std::to_string(second) + '.' + std::to_string(third);
}

std::string compiler() {
#if defined(__clang__)
  return "Clang " + version(__clang_major__, __clang_minor__, __clang_patchlevel__);
#elif defined(__GNUC__)
  return "GCC " + version(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
#else
  return "MSVC " + std::to_string(_MSC_VER);
#endif
}

}  // namespace

std::map<std::string, std::string> build_info() {
  return {
      {"vector unit", Lanes::arch_type::name()},
      {"compiler", compiler()},
      {"Eigen", version(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION)},
      {"xsimd", version(XSIMD_VERSION_MAJOR, XSIMD_VERSION_MINOR, XSIMD_VERSION_PATCH)},
  };
}

std::vector<std::string> runnable_instruction_sets() {
  const auto cpu = xsimd::available_architectures();
  std::vector<std::string> names{"baseline"};
  if (cpu.fma3_avx2) names.emplace_back("avx2");
  if (cpu.avx512cd && cpu.avx512dq && cpu.avx512bw) names.emplace_back("avx512");
  return names;
}

}  // namespace sgot
