find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(outcore-tests ${sources})
target_link_libraries(outcore-tests PRIVATE outcore_cli GTest::gtest_main)

if(OUTCORE_HAVE_CUDA)
  add_library(simulated-cuda MODULE simulated_cuda/runtime.cpp simulated_cuda/libraries.cpp)
  target_link_libraries(simulated-cuda PRIVATE outcore_host CUDA::toolkit)
  set_target_properties(simulated-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
