brood_folder(sync USES base client s3 sql PACKAGES libpq)
add_executable(brood-sync main.c)
target_link_libraries(brood-sync PRIVATE brood_sandbox brood_sync)
set_target_properties(brood-sync PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/brood)
