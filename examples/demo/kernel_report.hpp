#pragma once

/// Prints the kernel's instruction set, its error, and its speed beside that of merely touching the same bytes.
void print_kernel_report();
