brood_folder(api USES base config http net pg warehouse load)
brood_embed(api contract.json)
