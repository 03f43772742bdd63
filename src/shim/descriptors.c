/* shim/descriptors.c - the table of open virtual files. */
#include <pthread.h>

#include "base/memory.h"
#include "shim/internal.h"

#define FIRST_DESCRIPTOR (1 << 30)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct file **files;
static size_t file_count;

bool descriptor_is_virtual(int fd)
{
    return fd >= FIRST_DESCRIPTOR;
}

int descriptor_new(struct file *file)
{
    pthread_mutex_lock(&lock);
    size_t index = 0;
    while (index < file_count && files[index])
        index++;
    if (index == file_count)
        files = memory_resize(files, ++file_count, sizeof(struct file *));
    files[index] = file;
    pthread_mutex_unlock(&lock);
    return FIRST_DESCRIPTOR + (int)index;
}

static struct file *look_up(int fd, bool forget)
{
    size_t index = (size_t)(fd - FIRST_DESCRIPTOR);
    pthread_mutex_lock(&lock);
    struct file *file = index < file_count ? files[index] : NULL;
    if (file && forget)
        files[index] = NULL;
    pthread_mutex_unlock(&lock);
    if (!file)
        errno = EBADF;
    return file;
}

struct file *descriptor_find(int fd)
{
    return look_up(fd, false);
}

int descriptor_close(int fd)
{
    struct file *file = look_up(fd, true);
    if (!file)
        return -1;
    file->methods->close(file);
    return 0;
}
