cmake_minimum_required(VERSION 3.25)
project(brood VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # so that the build tree can be moved

add_compile_definitions(_GNU_SOURCE BROOD_VERSION="${PROJECT_VERSION}")
include(cmake/Flags.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/DuckDB.cmake)
include(cmake/Folders.cmake)
include(cmake/Console.cmake)

file(GLOB folders CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# The sample data of `brood demo`, if it has been fetched.
file(GLOB samples CONFIGURE_DEPENDS .deps/samples/*)
file(COPY ${samples} DESTINATION ${CMAKE_BINARY_DIR}/share/brood)

include(cmake/Install.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
add_subdirectory(bench EXCLUDE_FROM_ALL)
