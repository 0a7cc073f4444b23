-- libshmbloom, through the FFI.
--
-- The declarations are those of shmbloom.h, which tests/lua/test_declarations.py holds them to.
-- Only `enum shmbloom_answer` as a result is spelled `unsigned`, since LuaJIT would box an enum.
local ffi = require("ffi")

local SONAME = "libshmbloom.so.0"

local DECLARATIONS = [[
enum shmbloom_answer {
    SHMBLOOM_ABSENT = 0,
    SHMBLOOM_MAYBE = 1,
    SHMBLOOM_UNKNOWN = 2,
};

enum shmbloom_open_flags {
    SHMBLOOM_READ_ONLY = 1,
    SHMBLOOM_MAY_BE_MISSING = 2,
};

struct shmbloom;
struct shmbloom_replica;

struct shmbloom_key {
    const void *data;
    size_t len;
};

enum shmbloom_kind {
    SHMBLOOM_DEFAULT_KIND = 0,
    SHMBLOOM_GROWING = 1,
    SHMBLOOM_FIXED = 2,
    SHMBLOOM_WINDOW = 3,
    SHMBLOOM_COUNTING = 4,
};

struct shmbloom_options {
    uint64_t capacity;
    double error_rate;
    const char *owner;
    const char *group;
    uint32_t mode;
    bool fold_case;
    bool has_seed;
    uint64_t seed;
    uint64_t journal_slots;
    enum shmbloom_kind kind;
    uint64_t max_bytes;
    uint64_t window_ms;
    uint32_t slices;
    bool no_refresh;
    bool unloaded;
    uint8_t replica_flags;
    bool disabled;
    uint64_t reserved[8];
};

struct shmbloom_layer_info {
    uint64_t capacity;
    uint64_t count;
    uint64_t bytes;
    uint64_t idle_ms;
    double fill;
    double estimated_error_rate;
    uint32_t lines_per_key;
    bool kept;
    bool expired;
    uint64_t reserved[4];
};

struct shmbloom_info {
    const char *kind;
    const char *state;
    uint64_t epoch;
    uint64_t capacity;
    uint64_t count;
    double error_rate;
    double estimated_error_rate;
    bool over_capacity;
    bool fold_case;
    bool rebuilding;
    uint64_t filter_bytes;
    uint64_t segment_bytes;
    uint64_t journal_slots;
    int64_t journal_reach_ms;
    uint32_t owner;
    uint32_t group;
    uint32_t mode;
    uint64_t rebuilds;
    struct {
        uint64_t age_ms;
        uint64_t took_ms;
        uint64_t keys;
        uint64_t carried_adds;
    } last_rebuild;
    uint32_t layer_count;
    struct shmbloom_layer_info layers[32];
    const char *over_capacity_cause;
    uint64_t max_bytes;
    uint64_t spare_bytes;
    uint64_t window_ms;
    uint64_t removes_ignored_ms;
    uint32_t slices;
    bool no_refresh;
    bool grown;
    int32_t last_attempt_error;
    uint64_t answers[3];
    uint64_t false_positives;
    bool replicated;
    const char *last_attempt_problem;
    uint64_t age_ms;
    uint64_t archive_bytes;
    int64_t missed_keys;
    int64_t unsure_for_ms;
    bool misses_a_writer;
    bool journal_is_whole;
    bool is_loaded;
    bool is_served;
    bool serve_is_alive;
    uint64_t reserved[14];
};

enum shmbloom_replica_mode {
    SHMBLOOM_LOCAL = 0,
    SHMBLOOM_REPLICATED = 1,
    SHMBLOOM_LEFT = 2,
};

struct shmbloom_replica_state {
    enum shmbloom_replica_mode mode;
    uint64_t seed;
    uint64_t fingerprint;
    uint64_t journal_slots;
    uint64_t head;
    uint64_t awaited;
    uint64_t confirmed;
    uint64_t identity;
    int64_t now_ms;
    int64_t owed_from_ms;
    int64_t merged_ms;
};

const char *shmbloom_version(void);
const char *shmbloom_strerror(int error);
bool shmbloom_name_is_valid(const char *name);

int shmbloom_create(const char *name, const struct shmbloom_options *options);
int shmbloom_open(struct shmbloom **out, const char *name, unsigned flags);
void shmbloom_close(struct shmbloom *filter);
int shmbloom_status(struct shmbloom *filter, uint64_t *identity);
int shmbloom_refresh(struct shmbloom *filter);
int shmbloom_info(struct shmbloom *filter, struct shmbloom_info *info);

unsigned shmbloom_check(struct shmbloom *filter, const void *key, size_t len);
unsigned shmbloom_check_int(struct shmbloom *filter, int64_t key);
unsigned shmbloom_check_uint(struct shmbloom *filter, uint64_t key);
int shmbloom_add(struct shmbloom *filter, const void *key, size_t len);
int shmbloom_add_int(struct shmbloom *filter, int64_t key);
int shmbloom_add_uint(struct shmbloom *filter, uint64_t key);
int shmbloom_remove(struct shmbloom *filter, const void *key, size_t len);
void shmbloom_report_false_positive(struct shmbloom *filter);

int shmbloom_wait(struct shmbloom *filter, uint64_t timeout_ms);
int shmbloom_replica_open(struct shmbloom_replica **out, struct shmbloom *filter);
void shmbloom_replica_close(struct shmbloom_replica *replica);
int shmbloom_replica_get(struct shmbloom_replica *replica, struct shmbloom_replica_state *state);

void shmbloom_check_many(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                         uint8_t *answers);
void shmbloom_check_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                             uint8_t *answers);
int shmbloom_add_many(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                      uint8_t *is_new);
int shmbloom_add_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                          uint8_t *is_new);
struct shmbloom_key shmbloom_int_key(int64_t value, char space[24]);
struct shmbloom_key shmbloom_uint_key(uint64_t value, char space[24]);
]]

-- Declarations outlive package.loaded, and a second set is an error.
if not pcall(ffi.typeof, "struct shmbloom_info") then
    ffi.cdef(DECLARATIONS)
end

local found, library = pcall(ffi.load, package.searchpath("libshmbloom", package.cpath) or SONAME)
if not found then
    error(("shmbloom: %s; install libshmbloom and run ldconfig, or add its folder to "
        .. "lua_package_cpath"):format(library), 0)
end
return library
