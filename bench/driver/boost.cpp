// Boost.Bloom's fastest layout, inlined into each loop, with its default hash or with XXH3. The
// argument "huge" gives it huge pages, which it does not ask for itself.
#include "contender.h"
#include "support.h"

#define XXH_INLINE_ALL
#include <boost/bloom.hpp>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <xxhash.h>

namespace
{

struct usual {
    using is_avalanching = boost::hash_is_avalanching<boost::hash<std::string_view>>;
    size_t operator()(const shmbloom_key &key) const
    {
        return boost::hash<std::string_view>()({static_cast<const char *>(key.data), key.len});
    }
};

struct xxh3 {
    using is_avalanching = std::true_type;
    size_t operator()(const shmbloom_key &key) const
    {
        return XXH3_64bits(key.data, key.len);
    }
};

template <class T> struct pages {
    using value_type = T;
    bool huge;
    T *allocate(size_t count)
    {
        size_t bytes = count * sizeof(T);
        return static_cast<T *>(huge ? support_huge(bytes) : support_resized(nullptr, bytes));
    }
    void deallocate(T *memory, size_t)
    {
        free(memory);
    }
    bool operator==(const pages &) const = default;
};

template <class Hash> struct peer {
    using filter = boost::bloom::filter<shmbloom_key, 1, boost::bloom::fast_multiblock32<8>, 0,
                                        Hash, pages<unsigned char>>;
    bool huge;
    std::optional<filter> bits;

    static filter &of(void *self)
    {
        return *static_cast<peer *>(self)->bits;
    }
    static void *open(const char *argument)
    {
        return new peer{std::string_view(argument) == "huge", {}};
    }
    static void begin(void *self, const sizing *sizing)
    {
        auto *it = static_cast<peer *>(self);
        it->bits.emplace(sizing->capacity, sizing->error_rate, pages<unsigned char>{it->huge});
    }
    static uint64_t bytes(void *self)
    {
        return of(self).capacity() / 8;
    }
    [[gnu::flatten]] static size_t add_many(void *self, const shmbloom_key *keys, size_t count)
    {
        of(self).insert(keys, keys + count);
        return 0;
    }
    [[gnu::flatten]] static size_t check_many(void *self, const shmbloom_key *keys, size_t count)
    {
        size_t found = 0;
        of(self).may_contain(keys, keys + count,
                             [&](const shmbloom_key &, bool holds) { found += holds; });
        return found;
    }
    [[gnu::flatten]] EACH_KEY(add, (of(self).insert(*key), 0));
    [[gnu::flatten]] EACH_KEY(check, of(self).may_contain(*key));
    [[gnu::flatten]] EACH_KEY(check_waiting, (contender_wait(), of(self).may_contain(*key)));

    static constexpr contender calls = {
        open,
        begin,
        nullptr,
        bytes,
        {add_many, add, add_many, check, check_waiting, check_many},
        nullptr,
        nullptr,
    };
};

} // namespace

const contender contender_boost = peer<usual>::calls;
const contender contender_boost_xxh3 = peer<xxh3>::calls;
