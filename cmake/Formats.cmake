# The libraries under the file formats.
target_include_directories(outcore_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${hdf5_INCLUDE_DIRS})
target_link_libraries(outcore_io PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})

# runtime/io/formats/hdf5_library.cpp loads HDF5 through this empty library.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;")
add_private_library(outcore_hdf5 MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_options(outcore_hdf5 PRIVATE LINKER:--no-as-needed)
target_link_libraries(outcore_hdf5 PRIVATE PkgConfig::hdf5)
add_dependencies(outcore_io outcore_hdf5)
