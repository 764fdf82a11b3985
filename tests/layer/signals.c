/* signals [own-group]: prints its process id, and then the number and value of each signal that it
 * gets, until stdin closes or a minute has passed. Stop signals keep their default action. */
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) setpgid(0, 0);
    sigset_t caught;
    sigfillset(&caught);
    sigdelset(&caught, SIGTSTP);
    sigprocmask(SIG_SETMASK, &caught, NULL);
    struct pollfd sources[] = {{signalfd(-1, &caught, 0), POLLIN, 0}, {0, POLLIN, 0}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    struct signalfd_siginfo info;
    while (poll(sources, 2, 60000) > 0 && sources[0].revents && read(sources[0].fd, &info, sizeof info) > 0)
        printf("%u %d\n", info.ssi_signo, info.ssi_int);
    return 0;
}
