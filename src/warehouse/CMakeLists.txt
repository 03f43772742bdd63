brood_folder(warehouse USES backup base cache catalog cluster collector config flock heads net sql store sync usage
             PACKAGES libsodium)
