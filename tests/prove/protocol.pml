/* Publish, add, check, the journal, rebuild, merge and growth, as libshmbloom does them.
 *
 * There is one key, with one word in each of two lines; other keys only pass through the journal.
 * A set of layers is a mask, in which a higher bit is a newer layer. Spin tries every interleaving,
 * so every stall. A worker that dies is one that stalls for good.
 * A rebuilder may also die outright, and the next then takes the lock.
 *
 * What must hold:
 *   - once an add has returned, no loaded state lacks the key and no check says "absent";
 *   - at most one add hears "new";
 *   - a reader never takes a sound state for a damaged one;
 *   - a pass over a batch faults in at most one punched page;
 *   - a draft reaches its swap unpunched, and behind every listed layer in the file;
 *   - when the last rebuild ends, no unlisted layer is left unpunched.
 *
 * steps.toml sets the sizes below for each scenario, and REMOVED to take one step out. Memory is
 * sequentially consistent here, so to take out a fence is to make a reordering that it forbids.
 * The journal here has no archive: archive.pml shows that one keeps the same promise to a replay.
 * Windows, counters, restores, a save's pin, swap_resume() and the replicator's reading of the
 * journal are not modelled. */

#ifndef ADDERS
#define ADDERS 0 /* of the key */
#endif
#ifndef ADDERS_STALL
#define ADDERS_STALL 1 /* or each adds in one step */
#endif
#ifndef OTHERS
#define OTHERS 0 /* adders of other keys */
#endif
#ifndef OTHERS_STALL
#define OTHERS_STALL 1 /* or each appends in one step, which makes a longer scenario affordable */
#endif
#ifndef CHECKER
#define CHECKER 0
#endif
#ifndef REBUILDS
#define REBUILDS 1
#endif
#ifndef SWAPS_STALL
#define SWAPS_STALL 1 /* or each is one step, and no rebuilder dies */
#endif
#ifndef DRAFT_LAYERS
#define DRAFT_LAYERS 1 /* or 2, if the source outgrows the first */
#endif
#ifndef SLOTS
#define SLOTS 1 /* in the journal */
#endif
#ifndef RUN
#define RUN 1 /* positions claimed at once */
#endif
#ifndef TICKS
#define TICKS 1
#endif
#ifndef SPARE
#define SPARE 0 /* whether a worker may publish one, before a rebuild or while it fills its draft */
#endif
#ifndef MERGE
#define MERGE 0 /* whether the key is merged in before them */
#endif
#ifndef BORN_LOADED
#define BORN_LOADED 1
#endif
#ifndef BORN_WITH
#define BORN_WITH 0 /* the key's words that other keys have set, as a mask */
#endif
#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = {
    nothing, starter_layer, check_reloads, add_reloads, batch_reloads, slot_recheck, seq_cst,
    acquire_fence, release_fence, journal_present_key, ask_before_writing, test_before_writing,
    write_whatever_older_hold, add_touches, own_fetch_or, every_attempt, ask_older,
    floor_raised, floor_before_overwrite, floor_after_scan, merge_raises_floor, whole_list,
    publish_before_replay, replay_touches, floor_decides, busy_layers_stay, settle_spare,
    stamp_after_view, draft_pinned, draft_moved, kept_floor_decides, kept_floor_before_swap,
    only_one_generation_leaves, generation_of_whole_list, kept_floor_needs_later_cutoff
};
#define WITHOUT(step) (REMOVED == step)

#define LAYERS (1 + SPARE + DRAFT_LAYERS * (REBUILDS + SPARE)) /* at most 7 */
/* In so small a ring two adders could lap each other for ever, so the search stops them here. */
#define MOST_POSITIONS (RUN * (ADDERS + OTHERS + 2))
#define NEVER 255
#define BIT(layer) (1 << (layer))
#define FIRST(set) \
    (((set) >= 2) + ((set) >= 4) + ((set) >= 8) + ((set) >= 16) + ((set) >= 32) + ((set) >= 64))

/* Locals are zeroed once they are dead, so that states which differ only in them count as one. */

/* ---- The segment ---- */

typedef Listing { byte epoch; byte listed; byte spare; bit spare_turn; bit loaded };
typedef Entry { bit is_key; byte stamp; byte lap };

byte word; /* twice the epoch, plus the turn bit */
Listing states[2];
byte head;
byte journal_floor;
Entry ring[SLOTS];
byte low;  /* the layers in which the key's first word is complete */
byte high; /* and its second */
byte touched[LAYERS];
byte made = 1; /* layers so far */
byte grown;    /* those whose level is above 0 */
byte punched;
byte time_now = 1;

#define STATE(w) states[(w) / 2 % 2]
#define LISTED(w) (STATE(w).listed | ((w) % 2 != STATE(w).spare_turn -> STATE(w).spare : 0))
#define WAITING(w) (STATE(w).spare && (w) % 2 == STATE(w).spare_turn)
#define HOLDS(set) ((low & high & (set)) != 0)

/* ---- What the promises are judged by ---- */

bit acknowledged;
byte begun = NEVER; /* the key's first add; a source has it only if that is before the cut-off */
byte heard_new;

inline note_beginning()
{
    begun = (begun == NEVER -> time_now : begun)
}

proctype observer()
{
    bit lost;
    atomic {
        acknowledged && STATE(word).loaded && !HOLDS(LISTED(word)) -> lost = true;
        assert(!lost)
    }
}

proctype ticker()
{
    do
    :: atomic { time_now <= TICKS -> time_now++ }
    od
}

#define RAISE(time, to) time = (time < (to) -> (to) : time)

/* ---- Adding: journal.h and add.c ---- */

#define SLOT ring[position % SLOTS]
#define LAP (position / SLOTS + 1)
#define HAS_PASSED (LAP - old_lap != 1 && (LAP == old_lap || head - position > SLOTS))

inline append(ours)
{
    do
    :: atomic {
           if
           :: left == 0 && head < MOST_POSITIONS ->
               position = head; head = head + RUN; left = RUN - 1
           :: left > 0 -> position++; left--
           fi
       }
       atomic { old_lap = SLOT.lap; old_stamp = SLOT.stamp }
       if
       :: atomic { HAS_PASSED -> old_lap = 0; old_stamp = 0 }
       :: atomic {
              !HAS_PASSED ->
              if
              :: !WITHOUT(floor_raised) && !WITHOUT(floor_before_overwrite) ->
                  RAISE(journal_floor, old_stamp); old_stamp = 0
              :: else
              fi
          }
          if
          :: atomic {
                 SLOT.lap == old_lap ->
                 SLOT.is_key = ours; SLOT.stamp = stamp; SLOT.lap = LAP;
                 position = 0; left = 0; old_lap = 0; break
             }
          :: atomic { SLOT.lap != old_lap -> old_lap = 0 }
          fi
       fi
    od;
    if
    :: WITHOUT(floor_before_overwrite) -> RAISE(journal_floor, old_stamp)
    :: else
    fi
}

inline ask_older_layers()
{
    older = (WITHOUT(ask_older) -> 0 : listed & ~BIT(first) & ~wrote);
    do
    :: atomic {
           older ->
           repeat = repeat || HOLDS(BIT(FIRST(older)));
           older = older & ~BIT(FIRST(older))
       }
    :: !older -> break
    od
}

inline fetch_or(words)
{
    atomic {
        completed = !(words & BIT(first)) || WITHOUT(own_fetch_or);
        words = words | BIT(first)
    }
}

inline insert()
{
    low_missing = !(low & BIT(first));
    if
    :: WITHOUT(test_before_writing) && low_missing -> fetch_or(low); low_missing = false
    :: else
    fi;
    if
    :: !(high & BIT(first)) -> low = low | (low_missing -> BIT(first) : 0); fetch_or(high)
    :: else ->
        if
        :: low_missing -> fetch_or(low)
        :: else
        fi
    fi
}

inline attempt()
{
    if
    :: !WITHOUT(ask_before_writing) -> ask_older_layers()
    :: else
    fi;
    if
    :: WITHOUT(seq_cst) || (WITHOUT(journal_present_key) && HOLDS(BIT(first)))
    :: else -> append(true)
    fi;
    if
    :: WITHOUT(write_whatever_older_hold) && repeat
    :: else ->
        RAISE(touched[first], (WITHOUT(add_touches) -> 0 : stamp));
        insert()
    fi;
    if
    :: WITHOUT(ask_before_writing) -> ask_older_layers()
    :: else
    fi;
    atomic {
        is_new = (is_new || WITHOUT(every_attempt)) && completed && !repeat;
        wrote = BIT(first);
        completed = false; repeat = false; low_missing = false
    }
}

/* In one step. The checker shows that state_read() is as good as that. */
inline take_view()
{
    atomic { note_beginning(); seen = word; listed = LISTED(word); first = FIRST(listed) }
}

proctype adder()
{
    byte seen, listed, first, stamp, wrote, older, position, left, old_lap, old_stamp;
    bit is_new = true, repeat, completed, low_missing;
#if !ADDERS_STALL
    atomic {
#endif
    do
    :: if
       :: WITHOUT(stamp_after_view) -> atomic { note_beginning(); stamp = time_now } take_view()
       :: else -> take_view(); stamp = time_now
       fi;
       if
       :: WITHOUT(starter_layer) && !STATE(word).loaded -> is_new = false; break
       :: else
       fi;
       if
       :: wrote == BIT(first) -> append(true)
       :: else -> attempt()
       fi;
       if
       :: word == seen || WITHOUT(add_reloads) -> break
       :: else
       fi
    od;
    if
    :: WITHOUT(seq_cst) -> append(true) /* the load of the word has overtaken it */
    :: else
    fi;
    atomic {
        acknowledged = true;
        heard_new = heard_new + is_new;
        assert(heard_new <= 1);
        seen = 0; listed = 0; first = 0; stamp = 0; wrote = 0; is_new = false
    }
#if !ADDERS_STALL
    }
#endif
}

/* Adding another key. One that may stall stops short of raising a touched time. */
proctype other_adder()
{
    byte stamp, position, left, old_lap, old_stamp;
#if OTHERS_STALL
    stamp = time_now; append(false); stamp = 0
#else
    atomic {
        stamp = time_now;
        append(false);
        if
        :: RAISE(touched[FIRST(LISTED(word))], stamp)
        :: true
        fi;
        stamp = 0
    }
#endif
}

/* ---- Checking: state.c and check.c ---- */

inline state_read()
{
    do
    :: seen = word;
       atomic { epoch = STATE(seen).epoch; listed = LISTED(seen); loaded = STATE(seen).loaded }
       if
       :: word == seen || WITHOUT(slot_recheck) -> break
       :: else
       fi
    od;
    assert(epoch == seen / 2)
}

/* A batch of two: in each layer it probes some other key, and then ours. */
proctype checker()
{
    byte seen, epoch, listed, faults;
    bit owed, loaded, found, ours, held;
    owed = acknowledged;
again:
    atomic { faults = 0; found = false; ours = false }
    state_read();
    do
    :: loaded && listed ->
        if
        :: word != seen && !WITHOUT(batch_reloads) -> goto again
        :: else
        fi;
        atomic {
            faults = faults + ((punched & BIT(FIRST(listed))) != 0);
            assert(faults <= 1);
            found = found || (ours && HOLDS(BIT(FIRST(listed))));
            listed = (ours -> listed & ~BIT(FIRST(listed)) : listed);
            ours = !ours
        }
        /* The last load of the word, if it may overtake the last probe. */
        held = (listed -> word == seen : held)
    :: else -> break
    od;
    if
    :: WITHOUT(check_reloads) || (WITHOUT(acquire_fence) -> held : word == seen)
    :: else -> goto again
    fi;
    assert(found || !loaded || !owed)
}

/* ---- Under the admin lock: admin.c, maintain.c, draft.c, merge.c and swap.c ---- */

#define IDLE_STATE STATE(word + 2)

inline publish(new_listed, new_spare, new_loaded)
{
    atomic {
        IDLE_STATE.listed = new_listed;
        IDLE_STATE.spare = new_spare;
        IDLE_STATE.spare_turn = (new_spare -> word % 2 : 0);
        IDLE_STATE.loaded = new_loaded;
        IDLE_STATE.epoch = word / 2 + 1
    }
    if
    :: WITHOUT(release_fence) -> STATE(word).epoch = word / 2 + 2 /* a store of the next publish */
    :: else
    fi;
    word = word + 2
}

inline sweep()
{
    atomic {
        punched = (BIT(made) - 1) & ~(STATE(word).listed | STATE(word).spare | pinned);
        grown = grown & ~punched;
        low = low & ~punched;
        high = high & ~punched;
        for (i : 0 .. LAYERS - 1) {
            touched[i] = (punched & BIT(i) -> 0 : touched[i])
        }
        i = 0
    }
}

inline open_spare()
{
    atomic { word = (word == seen -> word ^ 1 : word); seen = 0 }
}

proctype opener()
{
    byte seen;
    atomic { WAITING(word) -> seen = word }
    open_spare()
}

inline settle()
{
    do
    :: atomic { WAITING(word) -> seen = word } open_spare()
    :: atomic { !WAITING(word) -> listed = LISTED(word) } break
    od
}

/* Take out of `listed` those of `set` that were last touched before the cut-off. */
inline release_idle(set)
{
    unjudged = set;
    do
    :: atomic {
           unjudged ->
           i = FIRST(unjudged);
           listed = (touched[i] < cutoff -> listed & ~BIT(i) : listed);
           unjudged = unjudged & ~BIT(i);
           i = 0
       }
    :: !unjudged -> break
    od
}

inline may_die()
{
    if
    :: SWAPS_STALL && round < REBUILDS -> goto next_rebuild
    :: true
    fi
}

inline replay()
{
    floor = (WITHOUT(floor_after_scan) -> journal_floor : 0);
    used = (head < SLOTS -> head : SLOTS);
    do
    :: i < used ->
        stamp = ring[i].stamp;
        if
        :: stamp >= cutoff ->
            if
            :: ring[i].is_key -> low = low | BIT(fresh); high = high | BIT(fresh)
            :: else
            fi;
            may_die();
            RAISE(touched[fresh], (WITHOUT(replay_touches) -> 0 : stamp))
        :: else
        fi;
        i++
    :: else -> break
    od;
    atomic {
        floor = (WITHOUT(floor_after_scan) || WITHOUT(floor_decides) -> floor : journal_floor);
        i = 0; used = 0; stamp = 0
    }
}

/* Set `generation` to the first layers of `set`, down to one that grew out of no other. */
inline find_generation(set)
{
    atomic {
        generation = (set) & ~(BIT(FIRST((set) & ~grown)) - 1);
        generation = (WITHOUT(only_one_generation_leaves) -> (set) : generation)
    }
}

inline swap_begin()
{
    if
    :: !WITHOUT(settle_spare) -> settle()
    :: else
    fi;
    atomic {
        began = time_now;
        old_kept_floor = (cutoff >= settled || WITHOUT(kept_floor_needs_later_cutoff) ->
                          kept_floor : 0);
        kept_floor = 0;
        find_generation(listed)
    }
    release_idle(listed & ~BIT(FIRST(listed)));
    atomic {
        if
        :: WITHOUT(generation_of_whole_list) -> find_generation(listed)
        :: else
        fi;
        generation = (old_kept_floor -> generation : 0);
        listed = draft | (WITHOUT(whole_list) -> BIT(FIRST(listed)) : listed)
    }
    if
    :: WITHOUT(publish_before_replay) -> replay(); publish(listed, 0, STATE(word).loaded)
    :: else -> publish(listed, 0, STATE(word).loaded); may_die(); replay()
    fi
}

inline swap_finish()
{
    atomic {
        if
        :: floor < cutoff || WITHOUT(busy_layers_stay) -> listed = draft
        :: else ->
            if
            :: floor <= old_kept_floor || WITHOUT(kept_floor_decides) ->
                listed = listed & ~generation
            :: else
            fi
        fi;
        generation = 0; old_kept_floor = 0
    }
    release_idle(listed & ~draft);
    atomic {
        if
        :: listed != draft && round < REBUILDS ->
            kept_floor = (floor < began || WITHOUT(kept_floor_before_swap) -> floor : began - 1)
        :: else
        fi;
        settled = (round < REBUILDS -> cutoff : 0);
        floor = 0; began = 0
    }
    publish(listed, 0, true);
    may_die();
    sweep()
}

/* A worker's time with the lock, which it may take whenever no rebuilder holds it. */
inline may_grow()
{
    if
    :: SPARE && !has_grown ->
        sweep();
        atomic { has_grown = true; touched[made] = time_now; grown = grown | BIT(made); made++ }
        publish(listed, BIT(made - 1), STATE(word).loaded)
    :: true
    fi
}

/* The source's keys go to the first of its layers, and the replay to the last. */
inline make_draft()
{
    atomic {
        round++;
        select (cutoff : 1 .. time_now);
        low = low | (begun < cutoff -> BIT(made) : 0);
        high = high | (begun < cutoff -> BIT(made) : 0);
        fresh = made + DRAFT_LAYERS - 1;
        draft = BIT(made) | BIT(fresh);
        grown = grown | (draft & ~BIT(made));
        touched[made] = time_now;
        touched[fresh] = time_now;
        made = fresh + 1;
        pinned = (WITHOUT(draft_pinned) -> 0 : draft)
    }
}

#define MOVED(set) (((set) & ~draft) | ((set) & draft) << i)

inline draft_move_to_end()
{
    atomic {
        draft_is_whole = !(punched & draft);
        assert(draft_is_whole);
        if
        :: fresh < FIRST(STATE(word).listed | STATE(word).spare) && !WITHOUT(draft_moved) ->
            i = made + DRAFT_LAYERS - 1 - fresh;
            low = MOVED(low); high = MOVED(high); grown = MOVED(grown);
            touched[made] = touched[made - i];
            touched[fresh + i] = touched[fresh];
            draft = draft << i; fresh = fresh + i; made = fresh + 1; i = 0
        :: else
        fi;
        in_file_order = fresh > FIRST(STATE(word).listed | STATE(word).spare);
        assert(in_file_order);
        draft_is_whole = false; in_file_order = false; pinned = 0
    }
}

inline merge()
{
    atomic { note_beginning(); touched[0] = time_now }
    RAISE(journal_floor, (WITHOUT(merge_raises_floor) -> 0 : time_now));
    low = low | 1;
    high = high | 1;
    acknowledged = true
}

/* One holder of the lock after another. Only they use kept_floor and settled, which the library has
 * in the state, and only the next rebuild does. */
proctype admin()
{
    byte round, cutoff, draft, fresh, pinned, listed, unjudged, seen, used, stamp, i;
    byte floor, began, generation, old_kept_floor, kept_floor, settled;
    bit has_grown, draft_is_whole, in_file_order;
#if MERGE
    merge();
#endif
next_rebuild:
    atomic {
        cutoff = 0; draft = 0; fresh = 0; used = 0; stamp = 0; i = 0;
        floor = 0; began = 0; generation = 0; old_kept_floor = 0;
        listed = LISTED(word)
    }
#if SPARE
    may_grow();
#endif
    if
    :: round < REBUILDS ->
        sweep();
        make_draft();
#if SPARE
        may_grow();
        draft_move_to_end();
#else
        pinned = 0;
#endif
#if SWAPS_STALL
        swap_begin();
        may_die();
        swap_finish();
#else
        atomic { swap_begin(); swap_finish() }
#endif
        goto next_rebuild
    :: else -> assert((punched | STATE(word).listed | STATE(word).spare) == BIT(made) - 1)
    fi
}

init
{
    byte n;
    atomic {
        states[0].listed = 1;
        states[0].loaded = BORN_LOADED;
        touched[0] = time_now;
        low = BORN_WITH % 2;
        high = BORN_WITH / 2;
        run observer();
        run ticker();
        run admin();
#if SPARE
        run opener();
#endif
        do
        :: n < ADDERS -> run adder(); n++
        :: n >= ADDERS && n < ADDERS + OTHERS -> run other_adder(); n++
        :: else -> break
        od;
#if CHECKER
        run checker()
#endif
    }
}
