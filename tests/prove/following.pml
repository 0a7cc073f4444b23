/* A followed filter confirms a miss, as segment/following.h describes, while its one row is committed.
 *
 * The follower is three threads: one reads the log, one asks questions, and one may at any time fall
 * into doubt, empty the filter, scan the table and go on. A follower that is killed and started again
 * does just that. Any process may stall anywhere, or for good, so timeouts need no modelling.
 *
 * What must hold: if the row was committed before the check began, the check does not say "absent".
 *
 * steps.toml sets REMOVED to take one step out. */

#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = { nothing, ticket_is_for_next_question, ask_before_tip, reach_tip_before_answer, probe_again,
          doubt_clears_answer, doubt_clears_first, doubts_loaded_first, doubts_rechecked,
          doubt_voids_question, scan_before_asking };
#define WITHOUT(step) (REMOVED == step)

#define MOST_QUESTIONS 3

bit committed; /* also the log's tip */
bit reached;   /* the position up to which the log has been read */
bit held;      /* by the filter */
bit is_ready;  /* the follower's own: a scan has ended since the last doubt */
bit locked;    /* the follower's mutex */
byte asked, answered, doubts;

proctype writer()
{
    committed = 1
}

/* ---- tools/follow, and follower.c ---- */

proctype reader()
{
    committed -> held = 1;
    reached = 1
}

proctype asker()
{
    byte number, doubts_then;
    bit tip;
    do
    :: asked < MOST_QUESTIONS ->
       tip = committed;
       atomic { !locked && (is_ready || WITHOUT(scan_before_asking)) -> asked++; number = asked; doubts_then = doubts }
       if
       :: !WITHOUT(ask_before_tip) -> tip = committed
       :: else
       fi;
       reached >= tip || WITHOUT(reach_tip_before_answer);
       atomic {
           !locked ->
           if
           :: doubts_then == doubts || WITHOUT(doubt_voids_question) -> answered = number
           :: else
           fi
       }
    od
}

proctype doubter()
{
    bit in_scan;
    atomic { is_ready = 0; locked = 1 }
    if
    :: WITHOUT(doubt_clears_answer) -> doubts++
    :: WITHOUT(doubt_clears_first) -> doubts++; answered = 0
    :: else -> answered = 0; doubts++
    fi;
    locked = 0;
    held = 0;
    in_scan = committed;
    atomic { held = held | in_scan }
    is_ready = 1
}

/* ---- confirm.c ---- */

proctype checker()
{
    bit was_committed, found, is_confirmed, refused;
    byte ticket, doubts_seen;
    was_committed = committed;
    found = held;
    ticket = asked + !WITHOUT(ticket_is_for_next_question);
    do
    :: !is_confirmed ->
       if
       :: WITHOUT(doubts_loaded_first) -> is_confirmed = answered >= ticket; doubts_seen = doubts
       :: else -> doubts_seen = doubts; is_confirmed = answered >= ticket
       fi
    :: else -> break
    od;
    if
    :: !WITHOUT(probe_again) -> found = held
    :: else
    fi;
    atomic {
        refused = was_committed && !found && (doubts_seen == doubts || WITHOUT(doubts_rechecked));
        assert(!refused)
    }
}

init
{
    atomic {
        is_ready = 1;
        run writer();
        run reader();
        run asker();
        run doubter();
        run checker()
    }
}
