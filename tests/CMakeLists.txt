find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(outcore-tests ${sources})
target_link_libraries(outcore-tests PRIVATE outcore_cli GTest::gtest_main)
