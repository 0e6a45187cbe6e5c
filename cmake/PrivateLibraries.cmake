# Outcore's own helper libraries lie in lib/outcore, in the build as in an install.
set(OUTCORE_PRIVATE_LIBRARIES ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/outcore)
list(APPEND CMAKE_BUILD_RPATH ${OUTCORE_PRIVATE_LIBRARIES})

function(add_private_library name)
  add_library(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OUTCORE_PRIVATE_LIBRARIES}
                        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/outcore)
endfunction()
