find_package(GTest REQUIRED)

# Our CUDA kernels as plain C++.
file(GLOB cuda_kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/own/*.cu)
set_source_files_properties(${cuda_kernels} PROPERTIES LANGUAGE CXX
                            COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/emulated_gpu/builtins.hpp")
add_library(outcore_emulated_gpu STATIC ${cuda_kernels} emulated_gpu/device.cpp emulated_gpu/threads.cpp)
target_link_libraries(outcore_emulated_gpu PUBLIC outcore_host)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(outcore-tests ${sources})
target_link_libraries(outcore-tests PRIVATE outcore_cli outcore_emulated_gpu GTest::gtest_main)
set_property(SOURCE unit/task_order_test.cpp PROPERTY COMPILE_DEFINITIONS OUTCORE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

# As a caller sees it: the shared library and the public headers.
file(GLOB sources CONFIGURE_DEPENDS library/*.cpp)
add_executable(outcore-library-tests ${sources})
target_link_libraries(outcore-library-tests PRIVATE outcore::outcore GTest::gtest_main PkgConfig::OpenBLAS)

if(OUTCORE_HAVE_MPI)
  add_executable(outcore-mpi-tests mpi/communicator_test.cpp)
  target_link_libraries(outcore-mpi-tests PRIVATE outcore::outcore GTest::gtest mpi_for_cxx)
endif()

if(OUTCORE_HAVE_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS simulated_cuda/*.cpp)
  add_library(simulated-cuda MODULE ${sources})
  target_link_libraries(simulated-cuda PRIVATE outcore_emulated_gpu CUDA::toolkit PkgConfig::hwloc)
  target_link_options(simulated-cuda PRIVATE LINKER:-Bsymbolic)
  set_target_properties(simulated-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                                  CXX_VISIBILITY_PRESET default)
endif()

# Stand-ins for LD_PRELOAD.
add_library(io-faults MODULE faults/io_faults.cpp)
add_library(file-systems MODULE faults/file_systems.cpp)
add_library(openblas-builds MODULE faults/openblas_builds.cpp)
target_include_directories(openblas-builds SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
foreach(stand_in io-faults file-systems openblas-builds)
  target_link_libraries(${stand_in} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${stand_in} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                               CXX_VISIBILITY_PRESET default)
endforeach()

add_library(lapack-faults MODULE faults/lapack_faults.cpp)
target_link_libraries(lapack-faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(lapack-faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                               CXX_VISIBILITY_PRESET default)

# scripts/fuzz links it. Here it is only kept compiling.
add_library(formats_fuzzer OBJECT fuzz/formats_fuzzer.cpp)
target_link_libraries(formats_fuzzer PRIVATE outcore_io)
