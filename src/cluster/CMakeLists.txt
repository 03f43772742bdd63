brood_folder(cluster USES base catalog config ipc net)
