set(usual 75 80 90)
# Blackwell needs machine code, since a driver that is older than the toolkit rejects its PTX.
if(OUTCORE_HAVE_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8 AND NOT OUTCORE_WERROR)
  list(APPEND usual 100 120)
endif()
set(OUTCORE_CUDA_ARCHITECTURES ${usual} CACHE STRING "GPUs to compile for, oldest first; later ones use the last one's PTX")

set(OUTCORE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
if(DEFINED ENV{CUDAHOSTCXX})
  set(CMAKE_CUDA_HOST_COMPILER $ENV{CUDAHOSTCXX} CACHE FILEPATH "The compiler that nvcc uses")
endif()
if(CMAKE_CUDA_HOST_COMPILER)
  set(OUTCORE_CUDA_HOST_COMPILER ${CMAKE_CUDA_HOST_COMPILER})
endif()

# Each toolkit refuses the compilers that came after it, and the GPUs that it does not know.
if(OUTCORE_HAVE_CUDA)
  list(GET OUTCORE_CUDA_ARCHITECTURES -1 newest)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -ccbin ${OUTCORE_CUDA_HOST_COMPILER}
                          -arch=sm_${newest} -E -x cu /dev/null OUTPUT_QUIET ERROR_VARIABLE complaint RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "CUDA ${CUDAToolkit_VERSION} does not work with ${OUTCORE_CUDA_HOST_COMPILER} for sm_${newest}. "
                        "Name an older compiler in CUDAHOSTCXX, or pass -DOUTCORE_CUDA=OFF. nvcc says:\n${complaint}")
  endif()
endif()

# Compiles .cu files into `target`. nvcc is called directly, since CMake before 3.25.2 cannot ask it for C++20.
function(add_cuda_kernels target)
  set(flags -std=c++20 -O3 -ccbin ${OUTCORE_CUDA_HOST_COMPILER} -Xcompiler=-fPIC,-Wall,-Wextra
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include)
  if(OUTCORE_WERROR)
    list(APPEND flags --Werror=all-warnings)
  endif()
  foreach(architecture IN LISTS OUTCORE_CUDA_ARCHITECTURES)
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET OUTCORE_CUDA_ARCHITECTURES -1 newest)
  list(APPEND flags -gencode=arch=compute_${newest},code=compute_${newest})

  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} -MD -MF ${object}.d -c ${source} -o ${object})
    target_sources(${target} PRIVATE ${object})
  endforeach()
endfunction()
