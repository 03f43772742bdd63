if(EXISTS ${PROJECT_SOURCE_DIR}/src/workspace/CMakeLists.txt)
  brood_folder(session USES base engine pg sql workspace)
endif()
