file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(outcore_cli STATIC ${sources})
target_link_libraries(outcore_cli PUBLIC outcore_job PRIVATE Boost::program_options nlohmann_json::nlohmann_json toml)
target_compile_definitions(outcore_cli PRIVATE OUTCORE_VERSION="${PROJECT_VERSION}")

add_executable(outcore main.cpp)
target_link_libraries(outcore PRIVATE outcore_cli)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# For a path that changes at the install, CMake would leave room in the form of empty entries, which make the
# loader search the working folder.
set_target_properties(outcore PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}/outcore;${OUTCORE_STARPU_SEARCH_PATH}"
                      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS outcore)
