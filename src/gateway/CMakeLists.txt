brood_folder(gateway USES api base config flock net pg warehouse)
