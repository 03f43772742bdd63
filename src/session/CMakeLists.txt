if(EXISTS ${PROJECT_SOURCE_DIR}/src/workspace/CMakeLists.txt)
  brood_folder(session USES base compat engine pg sql workspace)
endif()
