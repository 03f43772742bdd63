brood_folder(engine USES base pg sql)
target_link_libraries(brood_engine PRIVATE duckdb)
