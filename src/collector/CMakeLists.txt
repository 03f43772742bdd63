brood_folder(collector USES base catalog config flock heads store)
