brood_folder(flock USES base catalog cluster config ipc PACKAGES libxxhash)
brood_embed(flock places_1.sql)
