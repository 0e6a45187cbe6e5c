find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS algebra.cpp dlpack.cpp interpreter.cpp module.cpp)
target_link_libraries(_core PRIVATE outcore::outcore)
# Its own sources are not ours to lint.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS _core DESTINATION .)
  return()
endif()

# The package as it would be installed, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/outcore)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS outcore/*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
