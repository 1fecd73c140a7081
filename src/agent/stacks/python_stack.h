/* Reads the calling thread's Python stack straight from the interpreter's memory, without the GIL: a thread's
 * frames cannot change while that thread is in here. */
#pragma once

#include "base/error.h"

/* With `modules`, each call of a torch.nn.Module gets a frame of its own. */
bool python_stack_start(bool modules, struct error *err);
/* The innermost frame, or 0 on a thread that runs no Python. */
int64_t python_stack_here(void);
/* A number that changes when the thread moves on in its Python code; 0 on a thread that runs none. */
uint64_t python_stack_place(void);
/* The modules that the thread is in, innermost first. */
size_t python_stack_modules(const void **modules, size_t capacity);
/* An address in the interpreter's code. */
const void *python_stack_interpreter(void);
