brood_folder(cli USES base sql client config gateway)
add_executable(brood main.c)
target_link_libraries(brood PRIVATE brood_cli)
