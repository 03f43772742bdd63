brood_folder(flock USES base config ipc)
