# Defines the target StarPU, which is our own patched build from the cache.

add_library(StarPU INTERFACE)
if(OUTCORE_HAVE_CUDA)
  target_link_libraries(StarPU INTERFACE outcore_cuda)
endif()
set(modules starpu-1.4)
set(mpicc "")
if(OUTCORE_HAVE_MPI)
  target_link_libraries(StarPU INTERFACE mpi_for_cxx)
  list(APPEND modules starpumpi-1.4)
  set(mpicc ${MPI_C_COMPILER})
endif()

set(cuda_root "")
set(cuda_headers "")
if(OUTCORE_HAVE_CUDA)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)
endif()
set(builder ${PROJECT_SOURCE_DIR}/scripts/build-starpu)
file(GLOB pins_and_patches CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/third_party/starpu/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builder} ${pins_and_patches}
             ${PROJECT_SOURCE_DIR}/kernels/cuda/loader/functions.def)
execute_process(COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} ${builder} "${cuda_root}" "${cuda_headers}" "${mpicc}"
                OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "StarPU: ${prefix}")
target_include_directories(StarPU SYSTEM INTERFACE ${prefix}/include/starpu/1.4)
list(TRANSFORM modules REPLACE ".+" "${prefix}/lib/lib\\0.so")
target_link_libraries(StarPU INTERFACE ${modules} PkgConfig::hwloc)

# CMake would leave this out of a search path for the install if the cache lay inside the checkout.
set(OUTCORE_STARPU_SEARCH_PATH ${prefix}/lib)

# An install must outlive the cache.
list(TRANSFORM modules APPEND ".*")
file(GLOB starpu_libraries ${modules})
install(FILES ${starpu_libraries} DESTINATION ${CMAKE_INSTALL_LIBDIR}/outcore)
install(FILES ${prefix}/COPYING.LGPL DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/starpu)
