brood_folder(s3 USES base net PACKAGES expat libcurl libsodium)
