/* Keeps a command from writing over its own input. */
#ifndef CLI_OVERWRITE_H
#define CLI_OVERWRITE_H

#include "cli.h"

/* Ends the command with an error of usage if a flag marked `output` names a file that is also its
 * standard input, an operand, or the value of another flag or of a policy's option. */
void cli_refuse_overwrite(struct cli *cli);

#endif
