# An old compiler would fail only minutes into the build, with pages of errors.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "Outcore needs Linux on x86-64 or aarch64.")
endif()
set(least_GNU 11)
set(least_Clang 16)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${least_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "Outcore needs GCC ${least_GNU} or Clang ${least_Clang}, and ${CMAKE_CXX_COMPILER} has version "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name a newer one in CXX, or run OUTCORE_CONDA=1 scripts/run.")
endif()

if(OUTCORE_PORTABLE)
  add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++> LINKER:--exclude-libs,ALL)
endif()
