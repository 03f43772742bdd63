brood_folder(warehouse USES base cache catalog collector config flock heads net sql store
             PACKAGES libsodium)
