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

struct shmbloom_key {
    const void *data;
    size_t len;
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
    uint64_t reserved[32];
};

const char *shmbloom_version(void);
const char *shmbloom_strerror(int error);
bool shmbloom_name_is_valid(const char *name);

int shmbloom_open(struct shmbloom **out, const char *name, unsigned flags);
void shmbloom_close(struct shmbloom *filter);
int shmbloom_status(struct shmbloom *filter, uint64_t *identity);
int shmbloom_info(struct shmbloom *filter, struct shmbloom_info *info);

unsigned shmbloom_check(struct shmbloom *filter, const void *key, size_t len);
unsigned shmbloom_check_int(struct shmbloom *filter, int64_t key);
unsigned shmbloom_check_uint(struct shmbloom *filter, uint64_t key);
int shmbloom_add(struct shmbloom *filter, const void *key, size_t len);
int shmbloom_add_int(struct shmbloom *filter, int64_t key);
int shmbloom_add_uint(struct shmbloom *filter, uint64_t key);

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
