/* A rebuild changes the key rule, as swap_begin_anew() does it, while a worker adds one key that the
 * source lacks. A hash under the old rule is of no use under the new one.
 *
 * What must hold: once the add has been acknowledged, the filter holds the key or is not loaded.
 * Any process may stall anywhere, or for good. steps.toml sets REMOVED to take one step out. */

#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = { nothing, new_rule_starts_unloaded, lost_adds_read_after_publish };
#define WITHOUT(step) (REMOVED == step)

byte word;
bit rule; /* also names the layer that the state lists */
bit loaded = 1;
bit holds[2];
bit journalled;
bit acknowledged;

proctype observer()
{
    bit lost;
    atomic { acknowledged -> lost = loaded && !holds[rule]; assert(!lost) }
}

proctype adder()
{
    byte seen;
    bit mine;
    do
    :: atomic { seen = word; mine = rule }
       journalled = 1;
       holds[mine] = 1;
       if
       :: word == seen -> break
       :: else
       fi
    od;
    acknowledged = 1
}

proctype rebuilder()
{
    bit has_lost_adds;
    has_lost_adds = journalled;
    atomic { rule = 1; loaded = WITHOUT(new_rule_starts_unloaded); word++ }
    if
    :: !WITHOUT(lost_adds_read_after_publish) -> has_lost_adds = journalled
    :: else
    fi;
    atomic { loaded = !has_lost_adds; word++ }
}

init
{
    atomic {
        run observer();
        run adder();
        run rebuilder()
    }
}
