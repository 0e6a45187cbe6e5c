execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS algebra.cpp dlpack.cpp interpreter.cpp module.cpp)
target_link_libraries(_core PRIVATE outcore::outcore)
# Its own sources are not ours to lint.
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
    set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()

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
