# One target for each layer, made of the sources in its folder.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(outcore_${name} STATIC ${sources})
  target_link_libraries(outcore_${name} ${ARGN})
endfunction()

add_library(outcore_graph INTERFACE)
target_include_directories(outcore_graph INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(outcore_graph INTERFACE outcore_kernels)

add_layer(algorithms PUBLIC outcore_graph)
add_layer(io PUBLIC outcore_graph)
add_layer(residency PUBLIC outcore_graph)
add_layer(checkpoint PUBLIC outcore_residency PRIVATE nlohmann_json::nlohmann_json)
add_layer(plan PUBLIC outcore_residency)
add_layer(starpu PUBLIC outcore_plan PRIVATE StarPU PkgConfig::hwloc)
add_layer(api PUBLIC outcore_algorithms outcore_checkpoint outcore_io outcore_starpu PRIVATE nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/Formats.cmake)
