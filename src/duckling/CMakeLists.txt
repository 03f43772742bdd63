brood_folder(duckling USES base compat engine ipc meter pg sandbox session shim workspace)
add_executable(brood-duckling main.c)
target_link_libraries(brood-duckling PRIVATE brood_duckling)
if(NOT BROOD_SANITIZE) # sanitizers bring their own malloc()
  target_link_libraries(brood-duckling PRIVATE brood_heap)
endif()
set_target_properties(brood-duckling PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/brood)
