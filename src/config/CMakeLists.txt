brood_folder(config USES base PACKAGES inih)
