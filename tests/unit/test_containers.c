/* The packed array and the maps of keys and of ids, against plain arrays. */
#include "support.h"

#include "base/keymap.h"
#include "base/packed.h"
#include "profile/ids.h"

#define ITEMS (3 * PACKED_OPEN_BLOCKS * PACKED_BLOCK_ITEMS + 7)

static void assert_holds(const struct packed *packed, const int64_t *expected)
{
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(packed_is_known(packed, i) ? packed_known(packed, i) : UNKNOWN, expected[i]);
}

static void values_of_any_spread_are_kept_through_writes_in_any_order(UNUSED void **state)
{
    static int64_t expected[ITEMS];
    uint64_t seed = 1;
    for (unsigned bits = 0; bits <= 64; bits++) {
        struct packed packed = {0};
        uint64_t base = bits % 2 ? random_next(&seed) : 0, mask = bits ? UINT64_MAX >> (64 - bits) : 0;
        for (size_t i = 0; i < ITEMS + 1000; i++) {
            size_t at = i < ITEMS ? i : random_next(&seed) % ITEMS;
            uint64_t noise = random_next(&seed) << 32 ^ random_next(&seed);
            expected[at] = random_next(&seed) % 9 ? (int64_t)(base + (noise & mask)) : UNKNOWN;
            packed_set(&packed, at, expected[at]);
        }
        assert_holds(&packed, expected);
        packed_free(&packed);
    }
}

static void what_was_never_set_is_unknown(UNUSED void **state)
{
    static int64_t expected[ITEMS];
    memset(expected, 0xff, sizeof expected);
    struct packed packed = {0};
    packed_set(&packed, 1000, expected[1000] = 0);
    packed_reserve(&packed, ITEMS);
    assert_holds(&packed, expected);
    packed_free(&packed);
}

static void keys_are_numbered_in_the_order_first_seen(UNUSED void **state)
{
    struct keymap map = {0};
    for (int64_t i = 0; i < 20000; i++) {
        int64_t number = i % 10000, key[] = {number % 10, -(number / 10 % 10), number / 100 << 40};
        assert_int_equal(keymap_number(&map, key, COUNT_OF(key)), number);
    }
    keymap_free(&map);
}

static void ids_take_room_by_their_number_and_not_by_their_height(UNUSED void **state)
{
    const int64_t early = 10, late = 10000, missing = 1;
    for (int64_t gap = 0; gap < INT32_MAX; gap = gap * 4 + 1) {
        struct ids ids = {(uint32_t)missing};
        for (int64_t i = 1; i <= early + late; i++)
            ids_put(&ids, i <= early ? i : i + gap, (uint32_t)(missing + i));
        for (int64_t i = 1; i <= early + late; i++)
            assert_int_equal(ids_get(&ids, i <= early ? i : i + gap), missing + i);
        assert_int_equal(ids_get(&ids, early + (gap ? gap : late + 1)), missing);
        assert_in_range(ids_count(&ids), early + late, 2 * (early + late));
        ids_free(&ids);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_of_any_spread_are_kept_through_writes_in_any_order),
        cmocka_unit_test(what_was_never_set_is_unknown),
        cmocka_unit_test(keys_are_numbered_in_the_order_first_seen),
        cmocka_unit_test(ids_take_room_by_their_number_and_not_by_their_height)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
