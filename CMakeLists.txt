cmake_minimum_required(VERSION 3.22)
project(outcore VERSION 0.1.0 LANGUAGES C CXX)

option(OUTCORE_CUDA "Use the CUDA toolkit if there is one" ON)
option(OUTCORE_MPI "Use MPI if there is one" ON)
option(OUTCORE_TESTS "Build the tests and the benchmark's peers" OFF)
option(OUTCORE_PYTHON "Build the Python package" OFF)
option(OUTCORE_WERROR "Treat compiler warnings as errors" OFF)
option(OUTCORE_PORTABLE "Build for other machines: link the C++ runtime statically, and forget this one's toolkit" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${OUTCORE_WERROR}>:-Werror>)

# Marked loops may reorder their sums, and any loop may compute both sides of a choice.
set(OUTCORE_LOOP_OPTIONS -fopenmp-simd -fno-trapping-math -ffp-contract=fast)

include(GNUInstallDirs)
include(cmake/CompilerCache.cmake)
include(cmake/Compilers.cmake)
include(cmake/PrivateLibraries.cmake)
include(cmake/FindByHeader.cmake)
include(cmake/Dependencies.cmake)
include(cmake/CudaKernels.cmake)
include(cmake/StarPU.cmake)

add_subdirectory(support)
add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(runtime/library)
add_subdirectory(apps)

if(OUTCORE_PYTHON)
  add_subdirectory(python)
endif()

if(OUTCORE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
