brood_folder(load USES base sql warehouse PACKAGES zlib libxxhash)
