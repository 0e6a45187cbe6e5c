# find_by_header(NAME LEAST_VERSION HEADER VERSION_MACROS MODULE…) makes the target Found::NAME.
# HDF5 often comes without a .pc file. pkg-config then finds neither HDF5 nor matio, which requires HDF5.
# So pkg-config's modules only hint at the folders here, and the version is read from the header.
function(find_by_header name least_version header version_macros)
  pkg_search_module(${name}_hint QUIET ${ARGN})
  find_path(OUTCORE_${name}_INCLUDE_DIR ${header} HINTS ${${name}_hint_INCLUDE_DIRS} REQUIRED)
  find_library(OUTCORE_${name}_LIBRARY ${name} HINTS ${${name}_hint_LIBRARY_DIRS} REQUIRED)

  set(path ${OUTCORE_${name}_INCLUDE_DIR}/${header})
  set(parts "")
  foreach(macro IN LISTS version_macros)
    file(STRINGS ${path} definition REGEX "^#define[ \t]+${macro}[ \t]")
    string(REGEX MATCH "${macro}[ \t\"]+([0-9.]+)" matched "${definition}")
    list(APPEND parts ${CMAKE_MATCH_1})
  endforeach()
  list(JOIN parts . version)
  if(version VERSION_LESS least_version)
    message(FATAL_ERROR "Outcore needs ${name} ${least_version} or later, but ${path} is of version ${version}.")
  endif()
  message(STATUS "Found ${name} ${version}: ${OUTCORE_${name}_LIBRARY}")

  add_library(Found::${name} UNKNOWN IMPORTED)
  set_target_properties(Found::${name} PROPERTIES IMPORTED_LOCATION ${OUTCORE_${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${OUTCORE_${name}_INCLUDE_DIR})
endfunction()
