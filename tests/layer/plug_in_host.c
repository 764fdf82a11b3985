/* Loads each plug-in privately, and calls them in turn. It has no OpenCL of its own. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths) {
    const char *calls[] = {"work", "finish", "work", "finish"};
    for (int call = 0; call < 4; call++)
        for (int index = 1; index < count; index++) {
            int (*function)(void) = dlsym(dlopen(paths[index], RTLD_NOW | RTLD_LOCAL), calls[call]);
            if (!function || function()) return printf("%s failed in %s\n", calls[call], paths[index]), 1;
        }
    return 0;
}
