brood_folder(net USES base PACKAGES libevent libevent_pthreads openssl)
