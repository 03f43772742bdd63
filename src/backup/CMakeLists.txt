brood_folder(backup USES base catalog collector config depot heads store usage)
