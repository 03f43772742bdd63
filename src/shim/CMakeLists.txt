brood_folder(shim USES store)

# libc defines these calls too, so the linker would see no reason to take calls.c from the archive.
# Once they are in a program, it exports them because libc and libduckdb name them.
target_link_options(brood_shim INTERFACE LINKER:--undefined=shim_calls)
target_link_libraries(brood_shim PUBLIC ${CMAKE_DL_LIBS})
