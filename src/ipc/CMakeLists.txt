brood_folder(ipc USES base)
