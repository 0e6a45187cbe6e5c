# Defines the target StarPU: an installed StarPU 1.4 that has what we need, or else our own cached build.
include(CheckCSourceCompiles)

add_library(StarPU INTERFACE)
if(OUTCORE_HAVE_CUDA)
  target_link_libraries(StarPU INTERFACE CUDA::cudart)
endif()
set(modules starpu-1.4)
set(mpicc "")
if(OUTCORE_HAVE_MPI)
  target_link_libraries(StarPU INTERFACE mpi_for_cxx)
  list(APPEND modules starpumpi-1.4)
  set(mpicc ${MPI_C_COMPILER})
endif()

pkg_check_modules(InstalledStarPU QUIET IMPORTED_TARGET ${modules})
if(InstalledStarPU_FOUND)
  set(CMAKE_REQUIRED_INCLUDES ${InstalledStarPU_INCLUDE_DIRS} ${CUDAToolkit_INCLUDE_DIRS})
  string(COMPARE EQUAL ${OUTCORE_HAVE_CUDA} ON needs_cuda)
  check_c_source_compiles("
    #include <starpu.h>
    #if STARPU_MAXCPUS < 64 || STARPU_NMAXBUFS < 8 || !defined(STARPU_SPECIFIC_NODE_NONE)
    #error too small or too old
    #endif
    #if ${needs_cuda} && !(defined(STARPU_USE_CUDA) && defined(STARPU_NON_BLOCKING_DRIVERS))
    #error cannot drive several streams on a GPU
    #endif
    int main(void) { return 0; }" OUTCORE_INSTALLED_STARPU_WILL_DO)
  unset(CMAKE_REQUIRED_INCLUDES)
endif()

if(InstalledStarPU_FOUND AND OUTCORE_INSTALLED_STARPU_WILL_DO)
  pkg_get_variable(starpu_prefix starpu-1.4 prefix)
  message(STATUS "StarPU: ${starpu_prefix}")
  target_link_libraries(StarPU INTERFACE PkgConfig::InstalledStarPU)
  find_program(OUTCORE_STARPU_CALIBRATOR starpu_machine_display HINTS ${starpu_prefix}/bin REQUIRED)
  target_compile_definitions(StarPU INTERFACE OUTCORE_STARPU_CALIBRATOR="${OUTCORE_STARPU_CALIBRATOR}")
  return()
endif()

set(cuda_root "")
if(OUTCORE_HAVE_CUDA)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
endif()
set(builder ${PROJECT_SOURCE_DIR}/scripts/build-starpu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builder})
execute_process(COMMAND ${builder} "${cuda_root}" "${mpicc}" OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "StarPU: ${prefix}")
target_include_directories(StarPU SYSTEM INTERFACE ${prefix}/include/starpu/1.4)
target_compile_definitions(StarPU INTERFACE OUTCORE_STARPU_CALIBRATOR="")
list(TRANSFORM modules REPLACE ".+" "${prefix}/lib/lib\\0.so")
target_link_libraries(StarPU INTERFACE ${modules} PkgConfig::hwloc)

# CMake would leave this out of a search path for the install if the cache lay inside the checkout.
set(OUTCORE_STARPU_SEARCH_PATH ${prefix}/lib)

# An install must outlive the cache.
file(GLOB starpu_libraries ${prefix}/lib/libstarpu*-1.4.so.*)
install(FILES ${starpu_libraries} DESTINATION ${CMAKE_INSTALL_LIBDIR}/outcore)
