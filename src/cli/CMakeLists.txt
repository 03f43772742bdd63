brood_folder(cli USES backup base sql pg net client config gateway warehouse PACKAGES libedit)
add_executable(brood main.c)
target_link_libraries(brood PRIVATE brood_cli)
