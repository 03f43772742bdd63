brood_folder(http USES base net PACKAGES libmicrohttpd)
