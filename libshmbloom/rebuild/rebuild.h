/* A rebuild: lock, fix the cut-off, fill a draft, judge the source, swap. Until the swap nothing is
 * published, unless the caller allowed going offline to make room. */
#ifndef SHMBLOOM_REBUILD_H
#define SHMBLOOM_REBUILD_H

#include "kind/kind.h"
#include "os/access.h"
#include "rebuild/audit.h"
#include "rebuild/draft.h"
#include "rebuild/source.h"

struct shmbloom_rebuild {
    struct admin admin;
    const struct kind *kind;
    struct key_rule *rule; /* the draft's */
    struct source source;
    struct access access;
    struct shmbloom_rebuild_report report;
    const volatile sig_atomic_t *cancel;
    bool offline;
    bool created;        /* the filter, which goes again if this fails */
    bool reports_missed; /* the audit's findings are wanted, and the filter was answering */
    bool changes_rule;
    bool is_restore;
    bool is_edit;        /* it counts among the header's `edits` */
    bool brings_adds;    /* the draft holds adds that the journal has not met */
    bool expects_source; /* the archive should prepare for another source like this one */
    int feed_error;
    int64_t began_ms;
    /* 0, or a time up to which its adds count as ones that the journal has lost. */
    int64_t unjournalled_ms;
    struct audit audit;
    struct draft draft;
};

/* Lock the filter, of any kind, and fix the cut-off. The draft is left empty, under `rule`; or if
 * that is NULL under the options' rule, or else the filter's. Unless this fails with -ENOMEM,
 * `*out` is set, and is for rebuild_end() whatever the result. */
int rebuild_start(struct shmbloom_rebuild **out, struct shmbloom *filter,
                  const struct shmbloom_rebuild_options *options, struct key_rule *rule,
                  bool may_create);

/* Take the admin lock again. 0, or why the rebuild must not change the filter after all. */
int rebuild_resume(struct shmbloom_rebuild *rebuild);

/* Put the draft in place of the filter's layers. */
int rebuild_swap(struct shmbloom_rebuild *rebuild);

/* For a rebuild that has added its keys to the filter's own layers: record it all the same. */
int rebuild_record_merge(struct shmbloom_rebuild *rebuild);

/* Report, free the rebuild, and return `error`. */
int rebuild_end(struct shmbloom_rebuild *rebuild, int error,
                struct shmbloom_rebuild_report *report);

#endif
