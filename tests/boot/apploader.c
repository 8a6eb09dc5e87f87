/* Loads main.dol and the file table. The boot ROM calls `step` for each read, until it returns 0. */

typedef unsigned int u32;

#define SECTIONS 18
#define TOP_OF_RAM 0x81800000
#define LARGEST_TABLE 0x100000
#define ROUNDED(size) (((size) + 31) & ~31)
#define LOW_MEMORY ((volatile u32 *)0x80000000)

static struct {
    u32 dol_at, table_at, table_size, table_maximum, rest[4];
} layout __attribute__((aligned(32)));

static struct {
    u32 offsets[SECTIONS], addresses[SECTIONS], sizes[SECTIONS], bss, bss_size, entry, rest[7];
} dol __attribute__((aligned(32)));

static int stage, section;
static void (*report)(const char *, ...);

static void start(void (*log)(const char *, ...))
{
    report = log;
    stage = section = 0;
}

static int step(void **ram, u32 *size, u32 *offset)
{
    u32 table = (TOP_OF_RAM - layout.table_maximum) & ~31;

    switch (stage) {
    case 0:
        *ram = &layout, *size = sizeof layout, *offset = 0x420;
        break;
    case 1:
        *ram = &dol, *size = sizeof dol, *offset = layout.dol_at;
        break;
    case 2:
        if (layout.table_size > layout.table_maximum || layout.table_maximum > LARGEST_TABLE) {
            report("GDFS failed: the file table is larger than its maximum\n");
            return *size = 0;
        }
        LOW_MEMORY[0x34 / 4] = LOW_MEMORY[0x38 / 4] = table;
        LOW_MEMORY[0x3C / 4] = layout.table_maximum;
        *ram = (void *)table, *size = ROUNDED(layout.table_size), *offset = layout.table_at;
        break;
    default:
        while (section < SECTIONS && !dol.sizes[section])
            section++;
        if (section == SECTIONS)
            return *size = 0;
        *ram = (void *)dol.addresses[section], *size = dol.sizes[section];
        *offset = layout.dol_at + dol.offsets[section++];
    }
    stage++;
    return 1;
}

static u32 finish(void)
{
    return dol.entry;
}

__attribute__((section(".entry"))) void _start(void **first, void **each, void **last)
{
    *first = start, *each = step, *last = finish;
}
