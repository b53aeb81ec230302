#include <stdio.h>

#include "lab.h"

void report(const char *greeting, const int *values, int count) {
    printf("%s:", greeting);
    for (int i = 0; i < count; i++) printf(" %d", values[i]);
    printf("\n");
}
