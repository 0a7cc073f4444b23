/* The journal's ring and its archive, as journal.c and archive.c keep them.
 *
 * What must hold: a replay that ends with a floor before the cut-off has met every add since the
 * cut-off that was acknowledged before the replay began.
 *
 * One key is added at the cut-off. Every other add is stamped before it, which is the worst case,
 * since a later stamp could only raise a floor. So a time is one bit: whether it has reached the
 * cut-off. A step of the archive is one slot. Keepers are the processes in archive_keep_up(). They
 * copy, trim and punch in any order, and want or give up what they please, which covers every span,
 * budget and full /dev/shm. Any process may stall anywhere, or for good.
 *
 * steps.toml sets the sizes below for each scenario, and REMOVED to take one step out. */

#ifndef KEEPERS
#define KEEPERS 1
#endif
#ifndef POSITIONS
#define POSITIONS 3 /* that are claimed in all */
#endif
#ifndef KEY_FROM
#define KEY_FROM 0 /* the first position that the key may take */
#endif
#ifndef ADDER_STALLS
#define ADDER_STALLS 1 /* or the key is appended in one step, as the others are */
#endif
#ifndef REPLAY_STALLS
#define REPLAY_STALLS 1
#endif
#ifndef TRIMS
#define TRIMS 1 /* whether keepers trim and punch, or only copy */
#endif
#ifndef MERGE
#define MERGE 0 /* whether the key bypasses the journal */
#endif
#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = {
    nothing, take_closes, take_recheck, archive_floor_raised, archive_floor_before_start,
    archive_floor_last, overrun_raises_floor, has_kept_up, punched_slot_seen, stale_slot_seen,
    missing_step_counts, merge_raises_archive_floor
};
#define WITHOUT(step) (REMOVED == step)

#define RING_SLOTS 2
#define ARCHIVE_SLOTS 2

/* Locals are zeroed once they are dead, so that states which differ only in them count as one. */

typedef Entry { bit is_key; bit stamp; byte lap };

Entry ring[RING_SLOTS];
byte head;
bit ring_floor;
Entry archive[ARCHIVE_SLOTS];
byte start;
byte finish; /* the archive's `end` */
bit archive_floor;
bit time_now;
bit acknowledged;

#define SLOT ring[position % RING_SLOTS]
#define KEPT archive[position % ARCHIVE_SLOTS]
#define LAP (position / RING_SLOTS + 1)
#define RAISE(shared, to) shared = (shared < (to) -> (to) : shared)

/* ---- Appending: journal.h ---- */

#define HAS_PASSED (LAP - old_lap != 1 && (LAP == old_lap || head - position > RING_SLOTS))

/* Other adds and closed positions are alike here: neither is the key, or stamped at the cut-off. */
inline try_write(ours)
{
    atomic { old_lap = SLOT.lap; old_stamp = SLOT.stamp }
    if
    :: atomic { HAS_PASSED -> old_lap = 0; old_stamp = 0 }
    :: atomic { !HAS_PASSED -> RAISE(ring_floor, old_stamp); old_stamp = 0 }
       atomic {
           if
           :: SLOT.lap == old_lap ->
               SLOT.is_key = ours; SLOT.stamp = ours; SLOT.lap = LAP;
               acknowledged = acknowledged || ours
           :: else
           fi;
           old_lap = 0
       }
    fi
}

inline append_key()
{
    atomic { head >= KEY_FROM -> time_now = 1 }
    do
    :: atomic { !acknowledged && head < POSITIONS -> position = head; head++ } try_write(true)
    :: atomic { acknowledged -> position = 0 } break
    od
}

active proctype adder()
{
    byte position, old_lap;
    bit old_stamp;
#if MERGE
    time_now = 1;
    archive_floor = archive_floor || !WITHOUT(merge_raises_archive_floor);
    ring_floor = 1;
    acknowledged = true
#elif ADDER_STALLS
    append_key()
#else
    atomic { append_key() }
#endif
}

/* Each either appends or is killed with its position unwritten. */
active proctype other_adders()
{
    byte position, old_lap;
    bit old_stamp;
    do
    :: atomic {
           head < POSITIONS ->
           position = head; head++;
           if
           :: try_write(false)
           :: ADDER_STALLS
           fi;
           position = 0
       }
    od
}

/* ---- Keeping the archive ---- */

#define IS_READABLE                                                           \
    (position < finish && finish - position <= ARCHIVE_SLOTS &&               \
     (KEPT.lap == LAP || (KEPT.lap -> WITHOUT(stale_slot_seen) : WITHOUT(punched_slot_seen))))

inline give_up_before(bound, latest)
{
    if
    :: WITHOUT(archive_floor_before_start) -> RAISE(start, bound); RAISE(archive_floor, latest)
    :: else -> RAISE(archive_floor, latest && !WITHOUT(archive_floor_raised)); RAISE(start, bound)
    fi;
    RAISE(finish, bound)
}

inline take()
{
    if
    :: SLOT.lap != LAP && WITHOUT(take_closes) -> whole = true
    :: else ->
        if
        :: SLOT.lap != LAP -> try_write(false)
        :: else
        fi;
        atomic { whole = SLOT.lap == LAP; stamp = whole && SLOT.stamp }
        is_key = whole && SLOT.is_key;
        whole = whole && (SLOT.lap == LAP || WITHOUT(take_recheck))
    fi
}

/* One pass of the loop in archive_keep_up(), which has loaded the head into `claimed`. */
#define DUE (claimed - RING_SLOTS / 2)
inline copy_step()
{
    if
    :: claimed - position <= RING_SLOTS -> take()
    :: else
    fi;
    if
    :: atomic { whole && start >= position -> claimed = 0 } give_up_before(position + 1, stamp)
    :: atomic { whole -> claimed = 0; KEPT.is_key = is_key; KEPT.stamp = stamp; KEPT.lap = LAP }
       RAISE(finish, position + 1)
    :: atomic { whole -> claimed = 0; stamp = time_now } give_up_before(position + 1, stamp)
    :: atomic { !whole && finish == position -> stamp = time_now && !WITHOUT(overrun_raises_floor) }
       give_up_before(DUE, stamp)
    :: !whole && finish != position
    fi
}

inline drop_oldest()
{
    atomic { whole = IS_READABLE; stamp = whole && KEPT.stamp }
    if
    :: atomic { start == position -> stamp = (whole -> stamp : time_now); whole = false }
       give_up_before(position + 1, stamp)
    :: start != position
    fi
}

active [KEEPERS] proctype keeper()
{
    byte claimed, position, old_lap;
    bit old_stamp, whole, is_key, stamp;
    do
    :: if
       :: atomic { finish + RING_SLOTS / 2 < head -> claimed = head }
          if
          :: atomic { finish < DUE -> position = finish } copy_step()
          :: finish >= DUE
          fi
       :: atomic { TRIMS && start < finish -> position = start } drop_oldest()
       /* One that stalls here may punch a slot that has come into use again. */
       :: atomic { TRIMS && start > 0 -> position = start - 1 }
          atomic { KEPT.is_key = false; KEPT.stamp = 0; KEPT.lap = 0 }
       fi;
       atomic { claimed = 0; position = 0; whole = false; is_key = false; stamp = 0 }
    od
}

/* ---- Replaying ---- */

inline archive_replay()
{
    early_floor = WITHOUT(archive_floor_last) && archive_floor;
    claimed = head;
    atomic {
        bound = finish;
        whole = bound > claimed || claimed - bound < RING_SLOTS || WITHOUT(has_kept_up);
        claimed = 0
    }
    position = start;
    do
    :: atomic { position < bound && IS_READABLE -> is_key = KEPT.is_key && KEPT.stamp }
       /* One that is in the ring still is passed over. */
       atomic { met = met || (is_key && SLOT.lap != LAP); is_key = false; position++ }
    :: position < bound && !IS_READABLE ->
       atomic { whole = whole && (start > position || WITHOUT(missing_step_counts)); position++ }
    :: position >= bound -> break
    od;
    floor = !whole || (WITHOUT(archive_floor_last) -> early_floor : archive_floor)
}

inline replay()
{
    acknowledged;
    do
    :: position < RING_SLOTS ->
        is_key = SLOT.stamp;
        atomic { met = met || (is_key && SLOT.is_key); is_key = false; position++ }
    :: else -> break
    od;
    atomic { floor = ring_floor; position = 0 }
    if
    :: floor && !met -> archive_replay()
    :: else
    fi;
    assert(met || floor)
}

active proctype replayer()
{
    byte claimed, bound, position;
    bit met, floor, early_floor, whole, is_key;
#if REPLAY_STALLS
    replay()
#else
    atomic { replay() }
#endif
}
