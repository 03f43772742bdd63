brood_folder(catalog USES base PACKAGES sqlite3)
brood_embed(catalog migrations/catalog_1.sql)
