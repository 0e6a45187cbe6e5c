if(OUTCORE_HAVE_CUDA)
  add_executable(outcore-peers peers.cpp)
  target_link_libraries(outcore-peers PRIVATE outcore_starpu outcore_io CUDA::cudart CUDA::cublas CUDA::cusolver)
endif()

add_library(no-checksums MODULE no_checksums.cpp)
target_include_directories(no-checksums SYSTEM PRIVATE ${xxHash_INCLUDE_DIRS})
set_target_properties(no-checksums PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                              CXX_VISIBILITY_PRESET default)
