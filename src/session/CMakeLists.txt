brood_folder(session USES base compat engine pg sql workspace)
