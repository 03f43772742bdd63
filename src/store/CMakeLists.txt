brood_folder(store USES base PACKAGES libxxhash)
