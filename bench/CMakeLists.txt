# libpq is linked by name, so that configuring does not need it: only the tests' set-up installs it.
add_executable(bench_driver driver/main.c driver/bare.c driver/crowd.c driver/http.c
               driver/postgres.c)
set_target_properties(bench_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(bench_driver SYSTEM PRIVATE /usr/include/postgresql)
target_link_libraries(bench_driver PRIVATE brood_pg duckdb pq ssl crypto)
