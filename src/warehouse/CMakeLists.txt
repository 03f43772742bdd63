brood_folder(warehouse USES base catalog collector config flock heads net store PACKAGES libsodium)
