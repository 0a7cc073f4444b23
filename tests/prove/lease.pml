/* Read leases, as tools/fleet/fleet.h describes them, while host 0 adds one key.
 *
 * The log has that one entry or none, so an index is a bit. Redis may lose it, or only the leases.
 * Time is not counted: a lease may run out at any moment, and whoever must wait for a deadline
 * waits until those that concern it have. Any host may stall anywhere, or for good.
 *
 * The promise's one condition is built in: a new generation opens only after host 0, which has the
 * key, has been heard in it.
 *
 * What must hold: once the add has been acknowledged, no host that answers lacks the key.
 *
 * steps.toml sets REMOVED to take one step out. */

#ifndef REMOVED
#define REMOVED nothing
#endif

mtype = { nothing, note_time_before_exchange, apply_tip_before_answering, acknowledge_at_floor,
          remove_only_ended_leases, generation_starts_closed, claim_stops_answers,
          send_again_after_loss, uncovered_host_claims, unread_add_claims, answer_only_if_renewed,
          stop_before_leaving };
#define WITHOUT(step) (REMOVED == step)

#define HOSTS 2
#define LAST_GENERATION 3
#define NO_LEASE 2

/* Redis */
byte generation = 1;
bit is_open = 1, tip;
byte applied[HOSTS] = NO_LEASE;
bit claims[HOSTS];
bit has_heard_writer = 1;

/* The hosts */
bit held[HOSTS];
bit answers[HOSTS];
bit is_noted[HOSTS];   /* less than a deadline has passed since it noted its clock */
bit is_renewed[HOSTS]; /* and the exchange for which it did so has run */
bit is_acknowledged;

#define HAS_ENDED(host) (!answers[host] && !(is_noted[host] && is_renewed[host]))

proctype host(byte me)
{
    byte known = 1, place = 1;
    bit index, is_sent, knows, renews, owes_add, may_answer, told_tip, is_at_floor;
    held[me] = me == 0;
    do
    :: atomic { is_noted[me] = !WITHOUT(note_time_before_exchange); is_renewed[me] = 0 }
       atomic { /* exchange.lua */
           knows = known == generation;
           known = generation;
           if /* a host that is joining, or is behind, does not renew */
           :: renews = knows && place == generation
           :: skip
           fi;
           owes_add = me == 0 && is_acknowledged && !is_sent && !index && !WITHOUT(unread_add_claims);
           if
           :: knows ->
              claims[me] = owes_add ||
                           (place != generation && index > tip && !WITHOUT(uncovered_host_claims));
              has_heard_writer = has_heard_writer || me == 0;
              if
              :: renews -> applied[me] = index
              :: else
              fi;
              if
              :: me == 0 && !is_sent && !index && is_open -> tip = 1; is_sent = 1
              :: claims[me] && index && is_open -> tip = 1; claims[me] = 0 /* an urgent snapshot */
              :: skip
              fi
           :: else -> is_sent = is_sent && WITHOUT(send_again_after_loss)
           fi;
           is_renewed[me] = 1;
           told_tip = tip;
           is_at_floor = is_open && ((applied[0] && applied[1]) || WITHOUT(acknowledge_at_floor));
           may_answer = (renews || WITHOUT(answer_only_if_renewed)) && is_open &&
                        (!(claims[0] || claims[1]) || WITHOUT(claim_stops_answers))
       }
       /* lease.c */
       if
       :: WITHOUT(note_time_before_exchange) -> is_noted[me] = 1
       :: else
       fi;
       if
       :: renews && told_tip -> held[me] = 1; index = 1
       :: skip
       fi;
       atomic {
           answers[me] = answers[me] || (may_answer && is_noted[me] &&
                                         (index >= told_tip || WITHOUT(apply_tip_before_answering)));
           is_acknowledged = is_acknowledged || (is_sent && is_at_floor);
           place = (index <= told_tip -> known : place);
           knows = 0; renews = 0; owes_add = 0; may_answer = 0; told_tip = 0; is_at_floor = 0
       }
    :: /* A clean stop. */
       answers[me] = answers[me] && WITHOUT(stop_before_leaving);
       applied[me] = NO_LEASE
    od
}

proctype world()
{
    do
    :: answers[0] = 0
    :: answers[1] = 0
    :: atomic { answers[0] = 0; is_noted[0] = 0 }
    :: atomic { answers[1] = 0; is_noted[1] = 0 }
    :: atomic { HAS_ENDED(0) || WITHOUT(remove_only_ended_leases) -> applied[0] = NO_LEASE }
    :: atomic { HAS_ENDED(1) || WITHOUT(remove_only_ended_leases) -> applied[1] = NO_LEASE }
    :: atomic { /* Redis loses the leases, and perhaps the entry */
           generation < LAST_GENERATION ->
           generation++;
           if
           :: tip = 0
           :: skip
           fi;
           applied[0] = NO_LEASE; applied[1] = NO_LEASE; claims[0] = 0; claims[1] = 0;
           is_open = 0; has_heard_writer = 0
       }
    :: atomic {
           has_heard_writer && ((HAS_ENDED(0) && HAS_ENDED(1)) || WITHOUT(generation_starts_closed)) ->
           is_open = 1
       }
    od
}

proctype checker()
{
    bit refused;
    atomic { refused = is_acknowledged && answers[1] && !held[1]; assert(!refused) }
}

init
{
    atomic { run host(0); run host(1); run world(); run checker() }
}
