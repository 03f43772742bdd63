/* ipc/zygote.h - what the gateway and the zygote say to each other, on a packet socket.
 *
 * The zygote first sends a `struct error`, whose SQLSTATE is 00000 if it is ready. Then, for each
 * byte that it receives with a control socket attached, it forks a duckling and answers with the
 * pid and an attached pidfd, or with a negated errno. It exits when the socket closes. */
#ifndef BROOD_IPC_ZYGOTE_H
#define BROOD_IPC_ZYGOTE_H

#define ZYGOTE_PROGRAM    "libexec/brood/brood-duckling"
#define ZYGOTE_SOCKET     3
#define ZYGOTE_NO_SANDBOX "--no-sandbox" /* its only argument */

#endif
