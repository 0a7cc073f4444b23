/* What Debian's static libraries take from glibc and musl lacks: mostly the checking forms of
 * ordinary functions. Only musl.sh links this. shmbloom's own code needs none of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#define NAMED(symbol, declaration) \
    declaration __asm__(symbol);   \
    declaration

#define RETURN_WITH_ARGUMENTS(call) \
    va_list arguments;              \
    va_start(arguments, format);    \
    int result = call;              \
    va_end(arguments);              \
    return result

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* NOLINTBEGIN: the parameters are glibc's */
/* clang-format off */
NAMED("__fdelt_chk", long word_of(long fd)) { return fd / 64; }
NAMED("__longjmp_chk", void jump(jmp_buf to, int value)) { longjmp(to, value); }
NAMED("__memcpy_chk", void *copy(void *to, void *from, size_t n)) { return memcpy(to, from, n); }
NAMED("__memmove_chk", void *move(void *to, void *from, size_t n)) { return memmove(to, from, n); }
NAMED("__strncpy_chk", char *pad(char *to, char *from, size_t n)) { return strncpy(to, from, n); }

NAMED("__printf_chk", int print(int flag, char *format, ...))
{ RETURN_WITH_ARGUMENTS(vprintf(format, arguments)); }
NAMED("__fprintf_chk", int print_to(FILE *to, int flag, char *format, ...))
{ RETURN_WITH_ARGUMENTS(vfprintf(to, format, arguments)); }
NAMED("__sprintf_chk", int print_in(char *to, int flag, size_t room, char *format, ...))
{ RETURN_WITH_ARGUMENTS(vsprintf(to, format, arguments)); }
NAMED("__snprintf_chk", int print_some(char *to, size_t n, int flag, size_t room, char *format, ...))
{ RETURN_WITH_ARGUMENTS(vsnprintf(to, n, format, arguments)); }
NAMED("__vfprintf_chk", int list_to(FILE *to, int flag, char *format, va_list arguments))
{ return vfprintf(to, format, arguments); }
NAMED("__vasprintf_chk", int list_anew(char **to, int flag, char *format, va_list arguments))
{ return vasprintf(to, format, arguments); }
NAMED("__vsnprintf_chk", int list_some(char *to, size_t n, int flag, size_t room, char *format, va_list arguments))
{ return vsnprintf(to, n, format, arguments); }

NAMED("arc4random_buf", void fill(void *to, size_t n)) { while (getrandom(to, n, 0) < 0) continue; }
NAMED("arc4random", uint32_t draw(void)) { uint32_t number; fill(&number, sizeof number); return number; }
NAMED("glob_pattern_p", int is_pattern(char *text, int quote)) { return strpbrk(text, "*?[") != NULL; }

/* Check's, for a thread that is cancelled. None is. */
NAMED("__pthread_register_cancel", void push_cleanup(void *cleanup)) {}
NAMED("__pthread_unregister_cancel", void pop_cleanup(void *cleanup)) {}
NAMED("__pthread_unwind_next", void unwind(void *cleanup)) { __builtin_trap(); }
/* clang-format on */
/* NOLINTEND */
