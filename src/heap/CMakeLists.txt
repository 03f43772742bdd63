brood_folder(heap USES base PACKAGES jemalloc)
target_link_options(brood_heap INTERFACE LINKER:--undefined=malloc_conf)
