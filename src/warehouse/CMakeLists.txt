brood_folder(warehouse USES base catalog config flock heads net store PACKAGES libsodium)
