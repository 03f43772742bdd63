brood_folder(engine USES base pg sql PACKAGES libzstd)
target_link_libraries(brood_engine PRIVATE duckdb)
