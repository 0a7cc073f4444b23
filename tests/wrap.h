/* The linker's --wrap=SYMBOL sends calls of SYMBOL to the function declared IN_PLACE_OF it. */
#ifndef TESTS_WRAP_H
#define TESTS_WRAP_H

#define IN_PLACE_OF(symbol) __asm__("__wrap_" #symbol)
#define THE_REAL(symbol) __asm__("__real_" #symbol)

#endif
