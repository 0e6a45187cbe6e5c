add_library(outcore_kernels STATIC arithmetic.cpp elementwise.cpp random.cpp host/host_device.cpp)
target_link_libraries(outcore_kernels PUBLIC outcore_support PRIVATE PkgConfig::OpenBLAS)

# Always compiled, so that a machine with the toolkit still checks the build without it.
add_library(outcore_no_cuda OBJECT cuda/absent.cpp)
target_link_libraries(outcore_no_cuda PRIVATE outcore_support)

if(OUTCORE_HAVE_CUDA)
  target_sources(outcore_kernels PRIVATE cuda/cuda_device.cpp cuda/gpu.cpp cuda/libraries.cpp)
  target_link_libraries(outcore_kernels PRIVATE CUDA::cudart CUDA::cublas CUDA::cublasLt CUDA::cusolver)
else()
  target_sources(outcore_kernels PRIVATE $<TARGET_OBJECTS:outcore_no_cuda>)
endif()
