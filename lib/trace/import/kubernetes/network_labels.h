/* The labels by which Kubernetes nodes tell their switches and their NVLink domain. */
#ifndef KUBERNETES_NETWORK_LABELS_H
#define KUBERNETES_NETWORK_LABELS_H

#include "trace/import/json.h"

/* Adds a node's place to import->nodes.network, by --rack-label and --domain-label, or else by the
 * labels that NVIDIA's tools and the clouds set. `labels` may be NULL. */
MUST_USE bool read_network_labels(struct import *import, const char *node,
                                  const struct json *labels);

/* Equal for the nodes of one rack; 0 if the labels name none. */
uint64_t rack_hash(const struct import *import, const struct json *labels);

#endif
