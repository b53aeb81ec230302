#pragma once

#include "binding/binding.h"

/* For PyArg_ParseTuple's O& format: from a name to a Device, or else a KeyError. */
int binding_device(PyObject *name, void *device);
