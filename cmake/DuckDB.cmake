# Defines the target `duckdb`. The library is copied into the build tree, where programs find it.
set(BROOD_DUCKDB_DIR ${PROJECT_SOURCE_DIR}/.deps/duckdb CACHE PATH
    "A folder with DuckDB 2.0.0: lib/libduckdb.so and include/duckdb_v2.h")

configure_file(${BROOD_DUCKDB_DIR}/lib/libduckdb.so ${CMAKE_BINARY_DIR}/lib/brood/libduckdb.so
               COPYONLY)
add_library(duckdb SHARED IMPORTED GLOBAL)
set_target_properties(duckdb PROPERTIES
  IMPORTED_LOCATION ${CMAKE_BINARY_DIR}/lib/brood/libduckdb.so
  INTERFACE_INCLUDE_DIRECTORIES ${BROOD_DUCKDB_DIR}/include
  INTERFACE_COMPILE_DEFINITIONS DUCKDB_V2_API_ALLOW_UNSTABLE=1)
