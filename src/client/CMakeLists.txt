brood_folder(client USES base net PACKAGES libcurl libpq)
