brood_folder(usage USES base catalog collector config flock ipc sql)
brood_embed(usage usage_1.sql)
