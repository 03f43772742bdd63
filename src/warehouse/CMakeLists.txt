brood_folder(warehouse USES backup base cache catalog collector config flock heads net sql store usage
             PACKAGES libsodium)
