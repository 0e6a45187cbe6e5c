add_library(outcore_support STATIC checksum.cpp file.cpp mapped_output.cpp pending_file.cpp ranks.cpp shared_file.cpp)
target_include_directories(outcore_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(outcore_support PUBLIC ${OUTCORE_FMT} Threads::Threads PRIVATE PkgConfig::xxHash)
