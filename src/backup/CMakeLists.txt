brood_folder(backup USES base catalog collector heads store)
