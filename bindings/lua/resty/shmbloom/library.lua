-- libshmbloom, through the FFI.
--
-- The declarations are copied from the public headers, and tests/lua/test_declarations.py compares
-- them. The structs of options and of info are left opaque: the library's tables give access.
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
    SHMBLOOM_NO_WAIT = 4,
};

struct shmbloom;
struct shmbloom_info;
struct shmbloom_options;
struct shmbloom_rebuild_options;

struct shmbloom_key {
    const void *data;
    size_t len;
};

struct shmbloom_ticket {
    uint64_t identity;
    uint64_t position;
    int64_t waiting_since_us;
};

enum shmbloom_spelling {
    SHMBLOOM_SPELL_C = 0,
    SHMBLOOM_SPELL_TOOL = 1,
    SHMBLOOM_SPELL_PHP = 2,
};

struct shmbloom_message {
    char text[512];
};

struct shmbloom_value {
    int64_t integer;
    double real;
    const char *text;
};

enum shmbloom_option_type {
    SHMBLOOM_OPTION_FLAG,
    SHMBLOOM_OPTION_COUNT,
    SHMBLOOM_OPTION_BYTES,
    SHMBLOOM_OPTION_MODE,
    SHMBLOOM_OPTION_SEED,
    SHMBLOOM_OPTION_RATE,
    SHMBLOOM_OPTION_PERCENT,
    SHMBLOOM_OPTION_DURATION,
    SHMBLOOM_OPTION_TIME,
    SHMBLOOM_OPTION_ACCOUNT,
    SHMBLOOM_OPTION_CHOICE,
    SHMBLOOM_OPTION_TEXT,
};

enum shmbloom_option_group {
    SHMBLOOM_GROUP_SIZE = 1,
    SHMBLOOM_GROUP_WINDOW = 2,
    SHMBLOOM_GROUP_CREATION = 4,
    SHMBLOOM_GROUP_SWAP = 8,
    SHMBLOOM_GROUP_SOURCE = 16,
    SHMBLOOM_GROUP_SHAPE = 32,
    SHMBLOOM_TAKEN_BY_CREATE = 1 | 2 | 4,
    SHMBLOOM_TAKEN_BY_REBUILD = 1 | 4 | 8 | 16,
};

struct shmbloom_option {
    const char *names[3];
    enum shmbloom_option_type type;
    unsigned groups;
    const char *placeholder;
    const char *help;
    char letter;
    const char *const *choices;
    size_t choice_count;
};

enum shmbloom_listing {
    SHMBLOOM_LIST_MEMBERS = 0,
    SHMBLOOM_LIST_JSON = 1,
    SHMBLOOM_LIST_METRICS = 2,
};

enum shmbloom_field_type {
    SHMBLOOM_FIELD_NULL,
    SHMBLOOM_FIELD_FLAG,
    SHMBLOOM_FIELD_INTEGER,
    SHMBLOOM_FIELD_REAL,
    SHMBLOOM_FIELD_TEXT,
    SHMBLOOM_FIELD_RECORD,
    SHMBLOOM_FIELD_LIST,
};

struct shmbloom_field {
    const char *name;
    const char *help;
    uint32_t parent;
    enum shmbloom_field_type type;
    struct shmbloom_value value;
};

const char *shmbloom_version(void);
const char *shmbloom_strerror(int error);
bool shmbloom_name_is_valid(const char *name);

int shmbloom_create(const char *name, const struct shmbloom_options *options);
int shmbloom_open(struct shmbloom **out, const char *name, unsigned flags);
void shmbloom_close(struct shmbloom *filter);
int shmbloom_status(struct shmbloom *filter, uint64_t *identity);
int shmbloom_refresh(struct shmbloom *filter);

const struct shmbloom_option *shmbloom_option_find(enum shmbloom_spelling spelling,
                                                   const char *name, unsigned groups);
struct shmbloom_message shmbloom_option_limits(const struct shmbloom_option *option);
size_t shmbloom_options_size(void);
int shmbloom_option_set(struct shmbloom_rebuild_options *options,
                        const struct shmbloom_option *option, const struct shmbloom_value *value);
struct shmbloom_message shmbloom_options_conflict(const struct shmbloom_rebuild_options *options,
                                                  enum shmbloom_spelling spelling);
int shmbloom_describe(struct shmbloom *filter, enum shmbloom_listing listing,
                      struct shmbloom_field **fields, struct shmbloom_info *info);
void shmbloom_fields_free(struct shmbloom_field *fields);
struct shmbloom_message shmbloom_remedy(int error, const char *name,
                                        enum shmbloom_spelling spelling);
const char *shmbloom_name_rule(void);

unsigned shmbloom_check(struct shmbloom *filter, const void *key, size_t len);
unsigned shmbloom_check_int(struct shmbloom *filter, int64_t key);
unsigned shmbloom_check_uint(struct shmbloom *filter, uint64_t key);
int shmbloom_add(struct shmbloom *filter, const void *key, size_t len);
int shmbloom_add_int(struct shmbloom *filter, int64_t key);
int shmbloom_add_uint(struct shmbloom *filter, uint64_t key);
int shmbloom_remove(struct shmbloom *filter, const void *key, size_t len);
bool shmbloom_can_read(struct shmbloom *filter, const void *key, size_t len);
bool shmbloom_reads_any_key(struct shmbloom *filter);
void shmbloom_report_false_positive(struct shmbloom *filter);

int64_t shmbloom_add_patience_ms(struct shmbloom *filter);
int shmbloom_wait(struct shmbloom *filter, uint64_t timeout_ms);
int shmbloom_wait_begin(struct shmbloom *filter, struct shmbloom_ticket *ticket);
int shmbloom_wait_poll(struct shmbloom *filter, const struct shmbloom_ticket *ticket);

void shmbloom_check_many(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                         uint8_t *answers);
void shmbloom_check_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                             uint8_t *answers);
bool shmbloom_try_check(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                        uint8_t *answers, struct shmbloom_ticket *ticket);
int shmbloom_add_many(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                      uint8_t *is_new);
int shmbloom_add_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                          uint8_t *is_new);
struct shmbloom_key shmbloom_int_key(int64_t value, char space[24]);
struct shmbloom_key shmbloom_uint_key(uint64_t value, char space[24]);
]]

-- Declarations outlive package.loaded, and a second set is an error.
if not pcall(ffi.typeof, "struct shmbloom_field") then
    ffi.cdef(DECLARATIONS)
end

local found, library = pcall(ffi.load, package.searchpath("libshmbloom", package.cpath) or SONAME)
if not found then
    error(("shmbloom: %s; install libshmbloom and run ldconfig, or add its folder to "
        .. "lua_package_cpath"):format(library), 0)
end
return library
