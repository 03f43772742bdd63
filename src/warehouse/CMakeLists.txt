brood_folder(warehouse USES backup base cache catalog cluster collector config depot flock heads net sql store sync usage
             PACKAGES libsodium)
