brood_folder(collector USES base catalog cluster config flock heads store)
