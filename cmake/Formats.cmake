# The libraries under the file formats.
target_include_directories(outcore_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(outcore_io PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})
# Where GNU libiconv is installed, as it is by conda-forge, its header hides the C library's.
find_library(OUTCORE_ICONV_LIBRARY iconv)
if(OUTCORE_ICONV_LIBRARY)
  target_link_libraries(outcore_io PRIVATE ${OUTCORE_ICONV_LIBRARY})
endif()

# These libraries are loaded at their first use, each through an empty library that depends on it.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;")
foreach(library hdf5 archive matio)
  add_private_library(outcore_${library} MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_options(outcore_${library} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(outcore_${library} PRIVATE Found::${library})
  target_include_directories(outcore_io SYSTEM PRIVATE ${OUTCORE_${library}_INCLUDE_DIR})
  add_dependencies(outcore_io outcore_${library})
endforeach()
