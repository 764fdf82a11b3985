/* reopening_host SCOPE PATH NEWER: runs a plug-in, closes it, puts a newer one at its path, and runs
 * that. SCOPE is `local` or `global`. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    for (int round = 0; round < 2 && count == 4; round++) {
        void *plug_in = dlopen(words[2], RTLD_NOW | (*words[1] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL));
        int (*work)(void) = dlsym(plug_in, "work"), *version = dlsym(plug_in, "version");
        if (!plug_in || work()) return 1;
        printf("version %d\n", *version);
        dlclose(plug_in);
        rename(words[3], words[2]);
    }
    return 0;
}
