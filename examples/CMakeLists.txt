# A project of its own against an installed Outcore, or a part of Outcore's build.
cmake_minimum_required(VERSION 3.22)
project(outcore_examples LANGUAGES C CXX)
if(NOT TARGET outcore::outcore)
  find_package(outcore REQUIRED)
endif()

add_executable(gaussian_process gaussian_process.cpp)
add_executable(solve solve.c)
foreach(example gaussian_process solve)
  target_link_libraries(${example} PRIVATE outcore::outcore)
endforeach()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(solve_on_ranks solve_on_ranks.c)
  target_link_libraries(solve_on_ranks PRIVATE outcore::outcore MPI::MPI_C)
endif()
