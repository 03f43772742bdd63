brood_folder(pg USES base)
