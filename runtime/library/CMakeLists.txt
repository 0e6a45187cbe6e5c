# The shared library exports the public headers' names and nothing else.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(outcore_library SHARED ${sources})
add_library(outcore::outcore ALIAS outcore_library)
target_link_libraries(outcore_library PRIVATE outcore_job nlohmann_json::nlohmann_json)
target_link_options(outcore_library PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined LINKER:-z,nodelete)
target_compile_definitions(outcore_library PRIVATE OUTCORE_VERSION="${PROJECT_VERSION}")
target_compile_features(outcore_library PUBLIC cxx_std_20)
target_include_directories(outcore_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
set_target_properties(outcore_library PROPERTIES OUTPUT_NAME outcore EXPORT_NAME outcore
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}
                      INSTALL_RPATH "$ORIGIN/outcore;${OUTCORE_STARPU_SEARCH_PATH}" INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_WITH_INSTALL_RPATH ON)  # apps/CMakeLists.txt has the reason.
if(NOT SKBUILD)  # a wheel cannot hold links
  set_target_properties(outcore_library PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

install(TARGETS outcore_library EXPORT outcore INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/outcore TYPE INCLUDE)
install(EXPORT outcore NAMESPACE outcore:: FILE outcore-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/outcore)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(outcore-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/outcore-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/outcore)

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(outcore.pc.in outcore.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/outcore.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
