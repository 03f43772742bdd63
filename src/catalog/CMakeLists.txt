brood_folder(catalog USES base PACKAGES sqlite3 libpq)
brood_embed(catalog migrations/catalog_1.sql)
