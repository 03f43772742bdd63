brood_folder(session USES base cache compat engine pg sql workspace)
