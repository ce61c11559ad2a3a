cmake_minimum_required(VERSION 3.21)
project(sgot LANGUAGES CXX)

option(SGOT_WERROR "Treat compiler warnings as errors" OFF)
option(SGOT_UNITY "Compile each folder as one unit: faster in all, slower for one changed file" ON)
set(SGOT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(SGOT_INSTRUCTION_SETS "avx2;avx512" CACHE STRING "x86-64 variants to build beside baseline")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# A folder inside an installed Python distribution; empty if that is not installed.
function(locate_in_distribution result distribution folder)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.metadata import distribution as d; print(d('${distribution}').locate_file('${folder}'))"
    OUTPUT_VARIABLE location OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  file(TO_CMAKE_PATH "${location}" location)
  set(${result} "${location}" PARENT_SCOPE)
endfunction()

locate_in_distribution(eigen_hint cmeel-eigen cmeel.prefix)
find_package(Eigen3 CONFIG REQUIRED HINTS "${eigen_hint}")
locate_in_distribution(xsimd_hint pythran pythran)
find_path(XSIMD_INCLUDE_DIR xsimd/xsimd.hpp HINTS "${xsimd_hint}" REQUIRED)

include_directories(cpp)
if(MSVC)
  add_compile_options(/W3 /bigobj $<$<BOOL:${SGOT_WERROR}>:/WX>)
else()
  add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno $<$<BOOL:${SGOT_WERROR}>:-Werror>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the sources of a unity build for headers, and warns about their private types.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(SGOT_SANITIZE)
  add_compile_options(-fsanitize=${SGOT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${SGOT_SANITIZE})
endif()

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER kernel_sources EXCLUDE REGEX "/cpp/bindings/[^/]*$")
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "/module\\.cpp$")

# Parsing and instantiating Eigen and pybind11 is most of the build, so each folder is compiled as
# one unit.
foreach(source IN LISTS kernel_sources)
  file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}/cpp" "${source}")
  string(REGEX REPLACE "/.*" "" group "${path}")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
endforeach()

# The bindings use no vector instructions, so that any module imports on any CPU.
add_library(bindings OBJECT ${binding_sources})
set_target_properties(bindings PROPERTIES UNITY_BUILD ON)
target_link_libraries(bindings PRIVATE pybind11::module)

# One shared module per instruction set. In a single binary the linker would merge the variants'
# template instances, and an old CPU could be handed AVX code.
function(add_core name)
  add_library(kernels_${name} STATIC ${kernel_sources})
  set_target_properties(kernels_${name} PROPERTIES UNITY_BUILD ${SGOT_UNITY} UNITY_BUILD_MODE GROUP)
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_include_directories(kernels_${name} SYSTEM PRIVATE "${XSIMD_INCLUDE_DIR}")
  target_link_libraries(kernels_${name} PRIVATE Eigen3::Eigen Threads::Threads)

  pybind11_add_module(_core_${name} NO_EXTRAS cpp/bindings/module.cpp $<TARGET_OBJECTS:bindings>)
  target_compile_definitions(_core_${name} PRIVATE SGOT_MODULE=_core_${name})
  target_link_libraries(_core_${name} PRIVATE kernels_${name})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(_core_${name} PRIVATE LINKER:--exclude-libs,ALL)
  endif()
  install(TARGETS _core_${name} LIBRARY DESTINATION sgot/_native)
endfunction()

if(MSVC)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
else()
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 warns about the placeholder operands in its own AVX-512 intrinsics.
    list(APPEND avx512_flags -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
endif()

add_core(baseline)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#if !defined(__x86_64__) && !defined(_M_X64)\n#error\n#endif\nint main() {}" SGOT_TARGETS_X86_64)
if(SGOT_TARGETS_X86_64)
  foreach(name IN LISTS SGOT_INSTRUCTION_SETS)
    add_core(${name} ${${name}_flags})
  endforeach()
endif()
