/* What ThreadSanitizer must be told. The linker's --wrap sends the library's calls here, and this
 * file itself is not instrumented. */
#include "../wrap.h"

void tsan_acquire(void *address) __asm__("__tsan_acquire");
void tsan_release(void *address) __asm__("__tsan_release");

/* liburcu is not instrumented, so TSan cannot see that a grace period comes after the read-side
 * sections that have ended. It still reports a view that is reused without a grace period, or used
 * outside a section. */
static char ended_sections;

void annotated_read_unlock(void) IN_PLACE_OF(urcu_bp_read_unlock);
void real_read_unlock(void) THE_REAL(urcu_bp_read_unlock);
void annotated_synchronize(void) IN_PLACE_OF(urcu_bp_synchronize_rcu);
void real_synchronize(void) THE_REAL(urcu_bp_synchronize_rcu);

void annotated_read_unlock(void)
{
    tsan_release(&ended_sections);
    real_read_unlock();
}

void annotated_synchronize(void)
{
    real_synchronize();
    tsan_acquire(&ended_sections);
}

/* TSan's own 128-bit compare-and-swap takes a lock that is private to a process, which would tear
 * the journal's slots. */
__extension__ typedef unsigned __int128 slot;
slot shared_compare_and_swap(slot *at, slot before, slot after)
    IN_PLACE_OF(__tsan_atomic128_compare_exchange_val);

slot shared_compare_and_swap(slot *at, slot before, slot after)
{
    return __sync_val_compare_and_swap(at, before, after);
}
