brood_folder(heads USES base catalog config flock store)
