brood_folder(warehouse USES base catalog collector config flock heads net sql store
             PACKAGES libsodium)
