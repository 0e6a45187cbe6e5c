set(OUTCORE_CUDA_ARCHITECTURES 75 80 90 CACHE STRING "GPUs to compile for, oldest first; later ones use the last one's PTX")

# Compiles .cu files into `target`. nvcc is called directly, since CMake before 3.25.2 cannot ask it for C++20.
function(add_cuda_kernels target)
  set(flags -std=c++20 -O3 -ccbin ${CMAKE_CXX_COMPILER} -Xcompiler=-fPIC,-Wall,-Wextra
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
