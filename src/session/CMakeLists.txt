brood_folder(session USES base cache compat engine meter pg sql workspace)
