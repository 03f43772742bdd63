brood_folder(heads USES base catalog cluster config depot flock store)
