/* Wrappers round the functions that the program imports from NCCL. */
#pragma once

/* In the libraries that are loaded by now. NCCL must have been found. */
void wrappers_put_in(void);
void wrappers_take_out(void);
