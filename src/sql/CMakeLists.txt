brood_folder(sql USES base)
