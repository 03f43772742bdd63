brood_folder(meter USES base engine ipc workspace)
