file(GLOB host_sources CONFIGURE_DEPENDS host/*.cpp)
add_library(outcore_host STATIC ${host_sources})
target_link_libraries(outcore_host PUBLIC outcore_support PRIVATE PkgConfig::OpenBLAS ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp tile/*.cpp)
list(APPEND sources cuda/mixed_install.cpp cuda/profile.cpp)
add_library(outcore_kernels STATIC ${sources})
target_link_libraries(outcore_kernels PUBLIC outcore_host)


foreach(target outcore_host outcore_kernels)
  target_compile_options(${target} PRIVATE ${OUTCORE_LOOP_OPTIONS})
endforeach()

# Always compiled, so that a machine with the toolkit still checks the build without it.
add_library(outcore_no_cuda OBJECT cuda/absent.cpp)
target_link_libraries(outcore_no_cuda PRIVATE outcore_support)

if(OUTCORE_HAVE_CUDA)
  file(GLOB own_kernels CONFIGURE_DEPENDS cuda/own/*.cu)
  add_cuda_kernels(outcore_kernels ${own_kernels})
  target_sources(outcore_kernels PRIVATE cuda/census.cpp cuda/cuda_device.cpp cuda/gpu.cpp
                                         cuda/integer_products.cpp cuda/libraries.cpp cuda/link.cpp)
  string(REGEX MATCHALL "[0-9]+" capabilities "${OUTCORE_CUDA_ARCHITECTURES}")
  list(JOIN capabilities "," capabilities)
  set_property(SOURCE cuda/census.cpp PROPERTY COMPILE_DEFINITIONS OUTCORE_CUDA_CAPABILITIES=${capabilities})
  target_link_libraries(outcore_kernels PRIVATE outcore_cuda)

  set(versions ${CMAKE_CURRENT_SOURCE_DIR}/cuda/loader/versions.map)
  add_private_library(outcore_cuda SHARED cuda/loader/forwarding.cpp cuda/loader/installation.cpp
                      cuda/loader/virtual_gpus.cpp)
  target_include_directories(outcore_cuda PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(outcore_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(outcore_cuda PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(outcore_cuda PRIVATE LINKER:--version-script=${versions} LINKER:-z,nodelete)
  target_compile_definitions(outcore_cuda PRIVATE OUTCORE_IS_PYTHON_PACKAGE=$<IF:$<BOOL:${SKBUILD}>,true,false>
                             OUTCORE_TOOLKIT_LIBRARIES="$<$<NOT:$<BOOL:${OUTCORE_PORTABLE}>>:${CUDAToolkit_LIBRARY_DIR}>")
else()
  target_sources(outcore_kernels PRIVATE $<TARGET_OBJECTS:outcore_no_cuda>)
endif()
