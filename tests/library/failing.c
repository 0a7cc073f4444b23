/* Each allocation and system call of each operation fails in turn, until a run meets no fault.
 * Whatever the operation then returns, no acknowledged key is absent, nothing has leaked, and the
 * next attempt works. */
#include "handle/view.h"
#include "segment/admin.h"

#include "calls.h"
#include "support.h"

#include <dirent.h>
#include <fcntl.h>

#define KEYS 200
#define SPOOL_KEYS 270000 /* more than its first mapping holds */
#define WINDOW_MS 60000
#define HUGE_CAPACITY 2000000 /* enough for a huge page */

static int64_t acknowledged; /* the keys from 0 up to this */
static struct shmbloom *other;
static char other_name[80];
static char folder[32];
static char saved_path[64];
static int snapshot = -1;
static char situation[128];

#define expect(condition) ((condition) ? (void)0 : ck_abort_msg("%s: %s", situation, #condition))

/* ---- What an attempt finds ---- */

static void no_filter(void)
{
    open_filter(SHMBLOOM_MAY_BE_MISSING);
}

static void loaded_with(struct shmbloom_options options)
{
    options.journal_slots = 1024;
    create_filter_with(options);
    add_keys(0, acknowledged = KEYS);
}

static void roomy_filter(void)
{
    loaded_with((struct shmbloom_options){10 * KEYS});
}

static void grown_filter(void)
{
    loaded_with((struct shmbloom_options){KEYS / 3});
}

static void counting_filter(void)
{
    loaded_with((struct shmbloom_options){10 * KEYS, .kind = SHMBLOOM_COUNTING});
}

/* Its first slice has expired, and its second is over. */
static void old_window(void)
{
    loaded_with((struct shmbloom_options){10 * KEYS, .window_ms = WINDOW_MS});
    pass_time(WINDOW_MS * 2 / 3);
    add_keys(0, KEYS);
    pass_time(WINDOW_MS * 2 / 3);
}

static void filter_whose_journal_has_wrapped(void)
{
    roomy_filter();
    add_keys(KEYS, acknowledged = 8 * KEYS);
}

static void swapped_behind_the_handle(void)
{
    grown_filter();
    struct shmbloom *stale = filter;
    filter = NULL;
    open_filter(0);
    require(rebuild_from(-KEYS, 0) == 0);
    shmbloom_close(filter);
    filter = stale;
}

static void saved_and_dropped(void)
{
    grown_filter();
    require(shmbloom_save(filter, saved_path) == 0 && shmbloom_drop(filter) == 0);
    snapshot = open(saved_path, O_RDONLY);
    acknowledged = 0;
}

static void saved_with_another_seed(void)
{
    saved_and_dropped();
    roomy_filter();
}

/* The other filter has the next keys, and with them a layer that this one lacks. */
static void make_other(void)
{
    struct shmbloom *ours = filter;
    require(shmbloom_create_like(other_name, ours, NULL) == 0);
    require(shmbloom_open(&other, other_name, 0) == 0);
    filter = other;
    add_keys(KEYS, 12 * KEYS);
    filter = ours;
}

static void filters_alike(void)
{
    roomy_filter();
    make_other();
}

static void windows_alike(void)
{
    old_window();
    make_other();
}

/* ---- Attempts: each returns 0 or the library's error ---- */

static int try_open(void)
{
    struct shmbloom *fresh;
    int error = shmbloom_open(&fresh, name, SHMBLOOM_READ_ONLY);
    expect(error ? !fresh : shmbloom_check_int(fresh, 0) != SHMBLOOM_ABSENT);
    shmbloom_close(fresh);
    if (!error)
        error = shmbloom_open(&fresh, name, 0);
    shmbloom_close(fresh);
    return error;
}

static int try_create(void)
{
    const char *owner = geteuid() == 0 ? "nobody" : NULL;
    const char *group = geteuid() == 0 ? "61001" : NULL;
    return shmbloom_create(name, &(struct shmbloom_options){HUGE_CAPACITY, 0, owner, group, 0640,
                                                            .journal_slots = 64});
}

static int try_create_like(void)
{
    return shmbloom_create_like(other_name, filter, NULL);
}

static int try_adds(void)
{
    int64_t keys[KEYS];
    for (int i = 0; i < KEYS; i++)
        keys[i] = acknowledged + i;
    int error = shmbloom_add_many_int(filter, keys, KEYS, NULL);
    acknowledged += error ? 0 : KEYS;
    for (int i = 0; error >= 0 && i < 3 * KEYS; i++)
        acknowledged += (error = shmbloom_add_int(filter, acknowledged)) >= 0;
    return error < 0 ? error : 0;
}

static int try_maintain(void)
{
    return shmbloom_maintain(filter);
}

static int try_checks(void)
{
    expect(shmbloom_check_int(filter, 0) != SHMBLOOM_ABSENT && count_absent(-KEYS, KEYS) == 0);
    return shmbloom_refresh(filter);
}

static int rebuild_sized(uint64_t capacity)
{
    struct shmbloom_rebuild *rebuild;
    struct shmbloom_rebuild_options options = {
        .filter = {capacity, .mode = 0660, .journal_slots = 1024}, .max_shrink_percent = 100};
    int error = shmbloom_rebuild_begin(&rebuild, filter, &options, NULL);
    if (error)
        return error;
    /* The commit must remember a feed that failed. */
    for (int64_t key = -2 * KEYS; key < 0; key++)
        shmbloom_rebuild_feed_int(rebuild, &key, 1);
    error = shmbloom_rebuild_commit(rebuild, NULL);
    expect(error || count_absent(-2 * KEYS, 0) == 0);
    return error;
}

static int try_rebuild_that_grows(void)
{
    return rebuild_sized(KEYS);
}

static int try_rebuild_sized_from_source(void)
{
    return rebuild_sized(0);
}

/* Only as far as the feed, since filling a layer from so many keys at each fault is slow. */
static int try_spooling(void)
{
    static struct shmbloom_key empty_keys[SPOOL_KEYS];
    struct shmbloom_rebuild *rebuild;
    int error = shmbloom_rebuild_begin(&rebuild, filter, NULL, NULL);
    if (!error)
        error = shmbloom_rebuild_feed(rebuild, empty_keys, SPOOL_KEYS);
    shmbloom_rebuild_abort(rebuild);
    return error;
}

static int try_clear(void)
{
    int error = shmbloom_clear(filter);
    acknowledged = error ? acknowledged : 0;
    expect(error || count_answers(0, KEYS, SHMBLOOM_MAYBE) == 0);
    return error;
}

static int try_drop(void)
{
    int error = shmbloom_drop(filter);
    expect((access(path, F_OK) != 0) == !error);
    acknowledged = error ? acknowledged : 0;
    return error;
}

static int note_if_ours(const char *found, void *seen)
{
    *(bool *)seen |= strcmp(found, name) == 0;
    return 0;
}

static int try_info(void)
{
    struct shmbloom_info info;
    bool seen = false;
    int error = shmbloom_info(filter, &info);
    expect(error || (info.count > KEYS * 9 / 10 && info.count <= KEYS && info.grown));
    if (!error)
        error = shmbloom_list(note_if_ours, &seen);
    expect(error || seen);
    return error;
}

static int try_switch(void)
{
    int error = shmbloom_disable(filter);
    return error ? error : shmbloom_enable(filter);
}

static int try_save(void)
{
    return shmbloom_save(filter, saved_path);
}

static int try_restore(void)
{
    int error = shmbloom_restore(filter, snapshot, NULL, NULL);
    acknowledged = error ? acknowledged : KEYS;
    return error;
}

static int try_merge(void)
{
    int error = shmbloom_merge(filter, other);
    acknowledged = error ? acknowledged : 12 * KEYS;
    return error;
}

static int try_replicating(void)
{
    struct shmbloom_replica *replica;
    char note[8] = "";
    int error = shmbloom_replica_open(&replica, filter);
    if (!error)
        error = shmbloom_replica_write_note(replica, "note", 4);
    if (!error && shmbloom_replica_read_note(replica, note, sizeof note))
        expect(strcmp(note, "note") == 0);
    shmbloom_replica_close(replica);
    return error;
}

#define CASE(prepare, attempt)                   \
    {                                            \
#prepare ", " #attempt, prepare, attempt \
    }

static const struct operation {
    const char *title;
    void (*prepare)(void);
    int (*attempt)(void);
} operations[] = {
    CASE(grown_filter, try_open),
    CASE(no_filter, try_create),
    CASE(grown_filter, try_create_like),
    CASE(grown_filter, try_adds),
    CASE(old_window, try_adds),
    CASE(old_window, try_maintain),
    CASE(swapped_behind_the_handle, try_checks),
    CASE(swapped_behind_the_handle, try_adds),
    CASE(no_filter, try_rebuild_sized_from_source),
    CASE(grown_filter, try_rebuild_that_grows),
    CASE(counting_filter, try_rebuild_sized_from_source),
    CASE(roomy_filter, try_spooling),
    CASE(filter_whose_journal_has_wrapped, try_rebuild_sized_from_source),
    CASE(grown_filter, try_clear),
    CASE(old_window, try_clear),
    CASE(grown_filter, try_drop),
    CASE(grown_filter, try_info),
    CASE(grown_filter, try_switch),
    CASE(grown_filter, try_save),
    CASE(saved_and_dropped, try_restore),
    CASE(saved_with_another_seed, try_restore),
    CASE(filters_alike, try_merge),
    CASE(windows_alike, try_merge),
    CASE(roomy_filter, try_replicating),
};

/* ---- What must hold afterwards ---- */

static void expect_no_key_lost(void)
{
    expect(count_absent(0, acknowledged) == 0);
    shmbloom_refresh(filter);
    expect(count_absent(0, acknowledged) == 0);
}

/* No lock or pin is left, nor memory that no state lists. If it was the sweep that failed, the next
 * holder of the lock repeats it. */
static void expect_tidy_segment(bool may_need_sweep)
{
    struct segment *segment;
    struct admin admin;
    struct flock any = {.l_type = F_WRLCK};
    int error = view_take_segment(filter, &segment);
    expect(error == 0 || (error == -ENOENT && !acknowledged));
    if (error)
        return;
    expect(fcntl(segment->file->fd, F_OFD_GETLK, &any) == 0 && any.l_type == F_UNLCK);
    if (may_need_sweep) {
        expect(admin_lock(&admin, segment, LOCK_ADMIN) == 0);
        admin_unlock(&admin);
    }
    segment_release(segment);
    expect(stray_bytes() == 0);
}

/* A snapshot that has its name is whole, and restores to the same count of keys. */
static void expect_sound_snapshot(bool must_exist)
{
    int fd = open(saved_path, O_RDONLY);
    expect(fd >= 0 || !must_exist);
    if (fd < 0)
        return;
    uint64_t count = get_info().count;
    expect(shmbloom_drop(filter) == 0 && shmbloom_restore(filter, fd, NULL, NULL) == 0);
    expect(count_absent(0, KEYS) == 0 && get_info().count == count);
    close(fd);
}

/* Returns how many files there were besides the snapshot. */
static int empty_the_folder(void)
{
    int removed = 0;
    unlink(saved_path);
    DIR *listing = opendir(folder);
    require(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        removed += unlinkat(dirfd(listing), entry->d_name, 0) == 0;
    closedir(listing);
    return removed;
}

static void clean_up(void)
{
    char other_path[sizeof path + 16];
    snprintf(other_path, sizeof other_path, SHMBLOOM_PATH_PREFIX "%s", other_name);
    shmbloom_close(filter);
    shmbloom_close(other);
    filter = other = NULL;
    unlink(path);
    unlink(other_path);
    if (snapshot >= 0)
        close(snapshot);
    snapshot = -1;
    acknowledged = 0;
}

static void attempt_again(const struct operation *operation, int error)
{
    /* Adds succeed though they find no new layer, and try for one again after a pause. */
    bool adds = operation->attempt == try_adds;
    pass_time(1000);
    if (snapshot >= 0)
        lseek(snapshot, 0, SEEK_SET);
    if (error || adds)
        expect(operation->attempt() == 0);
    if (operation->attempt == try_drop)
        roomy_filter();
    expect_no_key_lost();
    expect(count_answers(0, acknowledged, SHMBLOOM_MAYBE) == (uint64_t)acknowledged);
    if (adds)
        expect(get_info().layers[0].count <= get_info().layers[0].capacity * 11 / 10);
}

/* False if the attempt made too few calls to meet the fault. */
static bool run_with_fault(const struct operation *operation, unsigned passing,
                           enum calls_manner manner)
{
    struct calls_held before = calls_held();
    snprintf(situation, sizeof situation, "%s, call %u", operation->title, passing);
    operation->prepare();
    calls_arm(passing, manner);
    int error = operation->attempt();
    const char *failed = calls_disarm();
    const char *call = failed ? failed : "none";
    snprintf(situation, sizeof situation, "%s, call %u (%s) gave %d", operation->title, passing,
             call, error);

    /* A failing call is not taken for a filter that is damaged, missing or there already. */
    expect(!error || (failed && manner != CALLS_INTERRUPT));
    bool persisted = manner == CALLS_FAIL_FROM_THEN_ON;
    bool unmeasured = persisted || strstr(call, "statvfs");
    expect(!error || error == -ENOMEM || (error == -ENOSPC && unmeasured));
    expect_no_key_lost();
    if (operation->attempt != try_replicating) /* whose note takes a page */
        expect_tidy_segment(persisted || !strcmp(call, "fallocate64") || !strcmp(call, "fstat64"));
    if (operation->attempt == try_save)
        expect_sound_snapshot(!error);
    attempt_again(operation, error);

    clean_up();
    expect(empty_the_folder() == 0 || persisted); /* when unlinkat() has failed too */
    struct calls_held after = calls_held();
    expect(after.descriptors == before.descriptors);
    expect(after.mapped_bytes == before.mapped_bytes);
    expect(after.blocks == before.blocks);
    return failed;
}

START_TEST(no_failing_call_loses_a_key_or_leaks)
{
    const struct operation *operation = &operations[_i / CALLS_MANNERS];
    enum calls_manner manner = (enum calls_manner)(_i % CALLS_MANNERS);
    fix_randomness(1);
    snprintf(other_name, sizeof other_name, "%s-other", name);
    snprintf(folder, sizeof folder, "/tmp/shmbloom-failing-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(saved_path, sizeof saved_path, "%s/saved", folder);
    unsigned faults = 0;
    while (run_with_fault(operation, faults, manner))
        faults++;
    rmdir(folder);
    ck_assert(faults > 0 || manner == CALLS_INTERRUPT);
}
END_TEST

SUITE(failing)
{
    tcase_add_loop_test(tests, no_failing_call_loses_a_key_or_leaks, 0,
                        COUNT_OF(operations) * CALLS_MANNERS);
}
