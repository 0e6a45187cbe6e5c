# Only scripts/fuzz builds it.
add_executable(formats-fuzzer EXCLUDE_FROM_ALL formats_fuzzer.cpp)
target_link_libraries(formats-fuzzer PRIVATE outcore_io)
target_link_options(formats-fuzzer PRIVATE -fsanitize=fuzzer)
