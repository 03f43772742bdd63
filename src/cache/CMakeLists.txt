brood_folder(cache USES base sql PACKAGES libxxhash)
brood_embed(cache pure_functions.txt)
