# The libraries under the file formats.
find_package(ZLIB REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
pkg_search_module(hdf5 REQUIRED IMPORTED_TARGET hdf5-serial>=1.10.7 hdf5>=1.10.7)
target_include_directories(outcore_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${hdf5_INCLUDE_DIRS})

# Debian's shared HDF5 loads 30 more libraries for its S3 driver, and shares its state with any other user in
# the process. The static one does neither, so it is preferred wherever it links into a shared library.
find_library(HDF5_ARCHIVE libhdf5.a HINTS ${hdf5_LIBRARY_DIRS})
find_library(SZIP_ARCHIVE libsz.a)
find_library(AEC_ARCHIVE libaec.a)
if(HDF5_ARCHIVE AND SZIP_ARCHIVE AND AEC_ARCHIVE AND CMAKE_OBJCOPY)
  # It is compiled for executables, which reach libc's variables in a way that a shared library cannot. So its
  # standard streams are renamed to a variable in hdf5_library.cpp.
  set(private_hdf5 ${CMAKE_CURRENT_BINARY_DIR}/liboutcore_hdf5.a)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${HDF5_ARCHIVE})
  if(${HDF5_ARCHIVE} IS_NEWER_THAN ${private_hdf5})
    execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym stderr=outcore_hdf5_stderr --redefine-sym
                            stdout=outcore_hdf5_stdout ${HDF5_ARCHIVE} ${private_hdf5})
  endif()
  set(static_hdf5 ${private_hdf5} ${SZIP_ARCHIVE} ${AEC_ARCHIVE} ZLIB::ZLIB ${CMAKE_DL_LIBS} m Threads::Threads
                  -Wl,--exclude-libs=liboutcore_hdf5.a:libsz.a:libaec.a)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${static_hdf5})
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,-z,defs)
  check_c_source_compiles(
    "__attribute__((visibility(\"hidden\"))) void *outcore_hdf5_stderr, *outcore_hdf5_stdout;
     int H5open(void);
     int main(void) { return H5open(); }"
    OUTCORE_STATIC_HDF5)
  unset(CMAKE_REQUIRED_LIBRARIES)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
endif()
target_link_libraries(outcore_io PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(OUTCORE_STATIC_HDF5)
  target_link_libraries(outcore_io PRIVATE ${static_hdf5})
  set_property(SOURCE io/formats/hdf5_library.cpp PROPERTY COMPILE_DEFINITIONS OUTCORE_STATIC_HDF5)
else()
  target_link_libraries(outcore_io PRIVATE PkgConfig::hdf5)
endif()
