/* Reads every file of the disc through the drive, and logs its size, CRC-32 and path, all in hex. */

typedef unsigned char u8;
typedef unsigned int u32;

typedef struct {
    u32 kind_and_name, start_or_parent, size_or_end;
} Record;

#define DRIVE ((volatile u32 *)0xCC006000)
#define SERIAL ((volatile u32 *)0xCC006800)
#define TABLE (*(const Record **)0x80000038)
#define BUFFER 0x00400000 /* a physical address */
#define BUFFER_SIZE 0x100000
#define UNCACHED 0xC0000000

asm(".section .entry, \"ax\"\n"
    ".globl _start\n"
    "_start:\n"
    "    mfmsr 3\n"
    "    rlwinm 3, 3, 0, 17, 15\n" /* interrupts off */
    "    mtmsr 3\n"
    "    lis 1, 0x8030\n" /* the stack */
    "    b run\n"
    ".text\n");

static u32 crc_of_byte[256];

static void send(u32 data, u32 count)
{
    SERIAL[4] = data;
    SERIAL[3] = (count - 1) << 4 | 5;
    while (SERIAL[3] & 1) {}
}

static void print(const char *text)
{
    SERIAL[0] = 0x130;
    send(0xA0010000, 4);
    while (*text)
        send((u32)*text++ << 24, 1);
    SERIAL[0] = 0;
}

static void print_hex(u32 value, int digits)
{
    char text[9];

    for (text[digits] = 0; digits--; value >>= 4)
        text[digits] = "0123456789abcdef"[value & 15];
    print(text);
}

static void stop(const char *last_line)
{
    print(last_line);
    for (;;) {}
}

static void read_disc(u32 offset, u32 size)
{
    DRIVE[0] = 0x14;
    DRIVE[2] = 0xA8000000;
    DRIVE[3] = offset / 4;
    DRIVE[4] = DRIVE[6] = (size + 31) & ~31;
    DRIVE[5] = BUFFER;
    DRIVE[7] = 3;
    while (DRIVE[7] & 1) {}
    if (DRIVE[0] & 4)
        stop("GDFS failed: the drive could not read a file\r");
}

static u32 crc_of_file(u32 offset, u32 left)
{
    u32 crc = ~0;

    for (u32 size; (size = left < BUFFER_SIZE ? left : BUFFER_SIZE); offset += size, left -= size) {
        read_disc(offset, size);
        for (u32 at = 0; at < size; at++)
            crc = crc >> 8 ^ crc_of_byte[(crc ^ ((volatile u8 *)(UNCACHED + BUFFER))[at]) & 255];
    }
    return ~crc;
}

/* The path is found by the folders' links to their parents, and the files by their ends, to try both. */
static void print_path(u32 index, u32 folder)
{
    const u8 *name = (const u8 *)(TABLE + TABLE->size_or_end) + (TABLE[index].kind_and_name & 0xFFFFFF);

    if (folder) {
        print_path(folder, TABLE[folder].start_or_parent);
        print_hex('/', 2);
    }
    while (*name)
        print_hex(*name++, 2);
}

static void list_folder(u32 folder)
{
    for (u32 index = folder + 1; index < TABLE[folder].size_or_end; index++) {
        const Record *record = TABLE + index;

        if (record->kind_and_name >> 24) {
            list_folder(index);
            index = record->size_or_end - 1;
            continue;
        }
        u32 crc = crc_of_file(record->start_or_parent, record->size_or_end);
        print("GDFS file ");
        print_hex(record->size_or_end, 8);
        print(" ");
        print_hex(crc, 8);
        print(" ");
        print_path(index, folder);
        print("\r");
    }
}

void run(void)
{
    for (u32 byte = 0; byte < 256; byte++) {
        u32 crc = byte;

        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        crc_of_byte[byte] = crc;
    }
    list_folder(0);
    stop("GDFS done\r");
}
