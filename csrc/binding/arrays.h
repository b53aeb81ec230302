/* Gives NumPy arrays their device addresses. */
#pragma once

#include "binding/binding.h"

/* All that a launch sees of memory. Start from {0}. */
typedef struct {
    PyObject *held;  /* the arrays, so that none is freed while the GIL is released */
    Region *regions; /* and after them the arguments and the parameters */
} AddressSpace;

/* `arrays` is a sequence of (offset, array). Sets the launch's parameters, regions and arguments.
 * False with an exception. */
bool map_arrays(AddressSpace *space, Launch *launch, PyObject *parameters, PyObject *arrays,
                Regions variables);
void unmap_arrays(AddressSpace *space);
