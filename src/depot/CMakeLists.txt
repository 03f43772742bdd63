brood_folder(depot USES base catalog config s3 store PACKAGES libxxhash)
