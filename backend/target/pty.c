#include "backend/target/pty.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

bool pty_open(struct pty *pty, GError **error)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    *pty = (struct pty){.master = posix_openpt(flags | O_NONBLOCK), .slave = -1};
    if (pty->master < 0 || unlockpt(pty->master) != 0 ||
        (pty->slave = ioctl(pty->master, TIOCGPTPEER, flags)) < 0) {
        return error_system(error, errno,
                            "cannot give the command a terminal; -b and stat need none");
    }
    struct termios modes;
    if (tcgetattr(STDOUT_FILENO, &modes) == 0) {
        tcsetattr(pty->slave, TCSANOW, &modes);
    }
    pty_copy_size(pty->master);
    return true;
}

void pty_copy_size(int master)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        ioctl(master, TIOCSWINSZ, &size);
    }
}

GArray *pty_list_descriptors(void)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (g_ascii_isdigit(entry->d_name[0]) && fd != dirfd(folder)) {
            g_array_append_val(fds, fd);
        }
    }
    if (folder) {
        closedir(folder);
    }
    return fds;
}

/* Unlike fstat, this sees through /dev/tty. 0 for what is no terminal. */
static unsigned device_of(int fd)
{
    unsigned device = 0;
    return isatty(fd) && ioctl(fd, TIOCGDEV, &device) == 0 ? device : 0;
}

void pty_enter(int slave)
{
    setpgid(0, 0);
    tcsetpgrp(slave, getpid());
    const unsigned users = device_of(STDOUT_FILENO);
    g_autoptr(GArray) fds = pty_list_descriptors();
    for (guint i = 0; users && i < fds->len; i++) {
        const int fd = g_array_index(fds, int, i);
        if (fcntl(fd, F_GETFD) == 0 && device_of(fd) == users) {
            dup2(slave, fd);
        }
    }
}
