add_library(outcore_cli STATIC actions.cpp command_line.cpp commands.cpp progress_bar.cpp summaries.cpp
                               text_output.cpp trace.cpp values.cpp)
target_link_libraries(outcore_cli PUBLIC outcore_api PRIVATE Boost::program_options)
target_compile_definitions(outcore_cli PRIVATE OUTCORE_VERSION="${PROJECT_VERSION}")

add_executable(outcore main.cpp)
target_link_libraries(outcore PRIVATE outcore_cli)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(outcore PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}/outcore" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS outcore)
