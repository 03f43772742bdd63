brood_folder(gateway USES api base cluster config flock net pg warehouse)
