brood_folder(base PACKAGES jansson)
target_link_libraries(brood_base PUBLIC Threads::Threads)
