if(OUTCORE_HAVE_CUDA)
  add_executable(outcore-peers peers.cpp)
  target_link_libraries(outcore-peers PRIVATE outcore_starpu outcore_io CUDA::cudart CUDA::cublas CUDA::cusolver)
endif()
