brood_folder(heads USES base catalog cluster config flock store)
