/* A segment is deleted and copied back, as revive.c does it, while a worker adds one key.
 *
 * The key has two words in a layer. A set of layers is a mask, in which a higher bit is a newer
 * layer. A rebuilder that had the admin lock at the deletion goes on with its swap in the old
 * segment. Any process may stall anywhere, or for good.
 *
 * What must hold, once the copy has the name:
 *   - it has every layer that its header lists;
 *   - if the add has been acknowledged, before or since, one of those layers holds the key.
 *
 * steps.toml sets REMOVED to take one step out. The copy's journal is not modelled. */

#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = { nothing, revive_nudges, new_identity, revive_rechecks_word, name_checked_after_word };
#define WITHOUT(step) (REMOVED == step)

#define OLD 0
#define COPY 1
#define NONE 2
#define BIT(layer) (1 << (layer))

typedef Segment { byte word; byte listed; byte present; byte low; byte high; bit identity };

Segment segments[2];
byte named = OLD;
bit journalled; /* in the old segment */
bit acknowledged;

#define O segments[OLD]
#define C segments[COPY]

proctype observer()
{
    bit damaged, lost;
    atomic {
        named == COPY ->
        damaged = (C.listed & ~C.present) != 0;
        assert(!damaged);
        lost = acknowledged && !(C.low & C.high & C.listed);
        assert(!lost)
    }
}

/* ---- view.c and add.c ---- */

#define MINE segments[mine]
#define LAYER_ID (1 + 2 * MINE.identity + first)

/* An add that finds no segment fails, and its caller tries again. */
proctype adder()
{
    byte mine, seen, first, wrote_id;
    do
    :: atomic { named != NONE -> mine = named }
       atomic { seen = MINE.word; first = MINE.listed >= 2 }
       if
       :: named == mine || WITHOUT(name_checked_after_word) ->
           journalled = journalled || mine == OLD;
           if
           :: wrote_id != LAYER_ID ->
               MINE.low = MINE.low | BIT(first);
               MINE.high = MINE.high | BIT(first);
               wrote_id = LAYER_ID
           :: else
           fi;
           if
           :: MINE.word == seen -> break
           :: else
           fi
       :: else
       fi
    od;
    acknowledged = true
}

/* ---- swap.c ---- */

proctype rebuilder()
{
    atomic { named == OLD -> O.present = 3 }
    atomic { O.listed = 3; O.word++ }
    if
    :: journalled -> O.low = O.low | 2; O.high = O.high | 2
    :: else
    fi;
    atomic { O.listed = 2; O.word++ }
    atomic { O.present = 2; O.low = O.low & 2; O.high = O.high & 2 }
}

/* ---- revive.c ---- */

inline copy_layer(layer)
{
    if
    :: listed & BIT(layer) ->
        C.present = C.present | (O.present & BIT(layer));
        C.low = C.low | (O.low & BIT(layer));
        C.high = C.high | (O.high & BIT(layer))
    :: else
    fi
}

proctype reviver()
{
    byte seen, listed;
    named = NONE;
    O.word = O.word + !WITHOUT(revive_nudges);
    do
    :: atomic { seen = O.word; listed = O.listed; C.present = 0; C.low = 0; C.high = 0 }
       copy_layer(1);
       copy_layer(0);
       atomic { C.word = O.word; C.listed = O.listed; C.identity = !WITHOUT(new_identity) }
       if
       :: O.word == seen || WITHOUT(revive_rechecks_word) -> break
       :: else
       fi
    od;
    named = COPY
}

init
{
    atomic {
        O.listed = 1;
        O.present = 1;
        run observer();
        run adder();
        run rebuilder();
        run reviver()
    }
}
