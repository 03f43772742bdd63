brood_folder(pg USES base)

find_package(dragonbox REQUIRED)
target_link_libraries(brood_pg PRIVATE dragonbox::dragonbox)
