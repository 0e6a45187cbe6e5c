# With ccache, a wheel or a second checkout reuses the objects of this build.
find_program(OUTCORE_CCACHE ccache)
if(OUTCORE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${OUTCORE_CCACHE})
endif()
