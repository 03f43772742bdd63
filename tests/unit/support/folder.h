/* A scratch folder on tmpfs. */
#ifndef BROOD_TESTS_FOLDER_H
#define BROOD_TESTS_FOLDER_H

struct scratch {
    char path[64];
};

struct scratch scratch_new(void);

/* With all that is in it. */
void scratch_remove(const struct scratch *scratch);

#endif
