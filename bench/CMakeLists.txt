if(OUTCORE_HAVE_CUDA)
  add_executable(outcore-peers peers.cpp)
  target_link_libraries(outcore-peers PRIVATE outcore_execute outcore_io CUDA::cudart CUDA::cublas CUDA::cusolver)
endif()

add_library(checksum-clock MODULE checksum_clock.cpp)
target_include_directories(checksum-clock SYSTEM PRIVATE ${xxHash_INCLUDE_DIRS})
target_link_libraries(checksum-clock PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(checksum-clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                                CXX_VISIBILITY_PRESET default)
