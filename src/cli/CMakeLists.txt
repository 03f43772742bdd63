brood_folder(cli USES base sql client config gateway warehouse)
add_executable(brood main.c)
target_link_libraries(brood PRIVATE brood_cli)
