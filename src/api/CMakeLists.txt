brood_folder(api USES base config http net pg warehouse load PACKAGES libxxhash)
brood_embed(api contract.json)
brood_embed_console(api)
