/* What the readers of PBS and Torque share. */
#ifndef IMPORT_PBS_H
#define IMPORT_PBS_H

#include "trace/import/format.h"

/* Reads a size such as 64gb or 1024kb from the field `name`. Empty text leaves it as it was. */
MUST_USE bool pbs_size(struct import *import, const char *name, const char *text, double *gb);
/* Whether the resource is one of those by which sites name a GPU's model. */
bool pbs_names_gpu_type(const char *resource);

#endif
