// libhdf5 1.10 decodes all attributes of an object to find one. The layouts are those of the HDF5 File Format
// Specification.
#include "datasets/sizes.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RANK = 32, MAX_DEPTH = 32, MAX_MESSAGES = UINT16_MAX };
enum { ATTRIBUTE = 12, CONTINUATION = 16 }; // types of message
enum { IS_SHARED = 2 };                     // a flag of a message that lies elsewhere
enum { NULL_SPACE = 2 };
enum {
    INTEGER,
    FLOAT,
    TIME,
    STRING,
    BITS,
    OPAQUE,
    COMPOUND,
    REFERENCE,
    ENUMERATION,
    VARIABLE,
    ARRAY
}; // classes

// Bytes that are read from the front. Past their end they give zeros, and note that.
typedef struct cursor {
    const unsigned char *at;
    size_t left;
    bool is_short;
} cursor;

static cursor take(cursor *self, uint64_t bytes)
{
    self->is_short |= bytes > self->left;
    const cursor part = {self->at, self->is_short ? 0 : bytes, self->is_short};
    self->at += part.left;
    self->left -= part.left;
    return part;
}

static uint64_t take_number(cursor *self, size_t bytes)
{
    const cursor part = take(self, bytes);
    uint64_t number = 0;
    for (size_t i = part.left; i-- > 0;)
        number = number << 8 | part.at[i];
    return number;
}

static cursor load(const wj_hdf5_file *file, uint64_t address, unsigned char *room, size_t bytes)
{
    const bool is_whole = pread(file->fd, room, bytes, (off_t)(file->base + address)) == (ssize_t)bytes;
    return (cursor){room, is_whole ? bytes : 0, !is_whole};
}

static uint64_t padded(uint64_t bytes)
{
    return (bytes + 7) / 8 * 8;
}

// A text of variable length is an object in a heap. The objects lie back to back, up to the free space.
static bool text_fits(const wj_hdf5_file *file, cursor value)
{
    unsigned char room[UINT8_MAX];
    const uint64_t head_bytes = padded(8 + file->length_bytes), length = take_number(&value, 4);
    const uint64_t heap = take_number(&value, file->address_bytes), wanted = take_number(&value, 4);
    if (heap == 0)
        return !value.is_short;
    cursor head = load(file, heap, room, head_bytes);
    take(&head, 8);
    const uint64_t end = take_number(&head, file->length_bytes);
    if (head.is_short || memcmp(room, "GCOL", 4) != 0 || end > INT64_MAX)
        return false;
    bool is_found = false;
    for (uint64_t at = head_bytes; at + head_bytes <= end;) {
        head = load(file, heap + at, room, head_bytes);
        const uint64_t index = take_number(&head, 2);
        take(&head, 6);
        const uint64_t bytes = take_number(&head, file->length_bytes);
        if (index == 0) // whose size counts its head
            return is_found && !head.is_short && bytes == end - at;
        if (bytes > end - at - head_bytes || (index == wanted && bytes != length))
            return false;
        is_found |= index == wanted;
        at += head_bytes + padded(bytes);
    }
    return is_found;
}

// Infinite if the dataspace is damaged.
static double count_values(const wj_hdf5_file *file, cursor space)
{
    const uint64_t version = take_number(&space, 1), rank = take_number(&space, 1);
    const bool has_maxima = take_number(&space, 1) & 1;
    double count = take_number(&space, version == 1 ? 5 : 1) == NULL_SPACE && version > 1 ? 0 : 1;
    for (size_t i = 0; i < rank; i++)
        count *= (double)take_number(&space, file->length_bytes);
    take(&space, has_maxima * rank * file->length_bytes);
    return space.is_short || rank > MAX_RANK ? INFINITY : count;
}

static void take_name(cursor *self, bool is_padded)
{
    const size_t bytes = strnlen((const char *)self->at, self->left) + 1;
    take(self, is_padded ? padded(bytes) : bytes);
}

// Moves past a type and those within it, and returns the size of a value.
static uint64_t take_type(cursor *self, int depth)
{
    static const size_t property_bytes[16] = {[INTEGER] = 4, [FLOAT] = 12, [TIME] = 2, [BITS] = 4};
    const uint64_t first = take_number(self, 1), class = first & 15, version = first >> 4;
    const uint64_t members = take_number(self, 3) & 0xffff, bytes = take_number(self, 4);
    self->is_short |= depth > MAX_DEPTH;
    if (self->is_short)
        return 0;
    take(self, class == OPAQUE ? members & 0xff : property_bytes[class]);
    if (class == ARRAY) {
        const uint64_t rank = take_number(self, 1);
        take(self, version < 3 ? 3 + 8 * rank : 4 * rank);
    }
    const uint64_t base_bytes = class >= ENUMERATION && class <= ARRAY ? take_type(self, depth + 1) : 0;
    const size_t offset_bytes = 1 + (bytes > 0xff) + (bytes > 0xffff) + (bytes > 0xffffff);
    for (size_t i = 0; (class == COMPOUND || class == ENUMERATION) && i < members && !self->is_short; i++) {
        take_name(self, version < 3);
        if (class == COMPOUND) {
            take(self, version == 1 ? 32 : version == 2 ? 4 : offset_bytes);
            take_type(self, depth + 1);
        }
    }
    take(self, class == ENUMERATION ? members * base_bytes : 0);
    return bytes;
}

static bool attribute_fits(const wj_hdf5_file *file, cursor message)
{
    const uint64_t version = take_number(&message, 1), flags = take_number(&message, 1);
    uint64_t bytes[3]; // of the name, the type and the dataspace
    for (size_t i = 0; i < 3; i++)
        bytes[i] = take_number(&message, 2);
    take(&message, version == 3);
    const cursor name = take(&message, version == 1 ? padded(bytes[0]) : bytes[0]);
    cursor type = take(&message, version == 1 ? padded(bytes[1]) : bytes[1]);
    const cursor space = take(&message, version == 1 ? padded(bytes[2]) : bytes[2]);
    if (message.is_short || strnlen((const char *)name.at, name.left) + 1 != bytes[0])
        return false;
    if (version > 1 && flags != 0) // the type or the dataspace lies elsewhere
        return true;

    cursor start = type;
    const uint64_t value_bytes = take_type(&type, 0);
    const double count = count_values(file, space);
    if (type.is_short || !(count * (double)value_bytes <= (double)message.left))
        return false;
    const bool is_variable = (take_number(&start, 1) & 15) == VARIABLE,
               is_text = (take_number(&start, 7) & 15) == 1;
    if (!is_variable || !is_text || count != 1)
        return true;
    const bool is_of_bytes = take_type(&start, 0) == 1;
    return is_of_bytes && value_bytes == 8 + file->address_bytes && text_fits(file, message);
}

// The messages of an object's header lie in blocks, of which each may name more.
typedef struct block {
    uint64_t address, bytes;
} block;

typedef struct header {
    bool is_old;       // of version 1
    size_t head_bytes; // of a message
    block first;
} header;

static header read_header(const wj_hdf5_file *file, uint64_t address)
{
    enum { HAS_ORDER = 4, HAS_LIMITS = 16, HAS_TIMES = 32 };
    unsigned char room[16];
    cursor start = load(file, address, room, 16);
    if (start.is_short || memcmp(room, "OHDR", 4) != 0) {
        take(&start, 8);
        return (header){true, 8, {address + 16, take_number(&start, 4)}};
    }
    const unsigned flags = room[5];
    const size_t size_bytes = (size_t)1 << (flags & 3);
    address += 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_LIMITS ? 4 : 0);
    start = load(file, address, room, size_bytes);
    return (header){
        false, flags & HAS_ORDER ? 6 : 4, {address + size_bytes, take_number(&start, size_bytes)}};
}

// From version 2 on, such a block has four letters before it and a checksum behind it.
static block read_continuation(const wj_hdf5_file *file, bool is_old, cursor message)
{
    const uint64_t address = take_number(&message, file->address_bytes),
                   bytes = take_number(&message, file->length_bytes);
    return is_old ? (block){address, bytes} : (block){address + 4, bytes - 8};
}

const char *wj_find_attribute_fault(const wj_hdf5_file *file, uint64_t address)
{
    static unsigned char room[UINT16_MAX];
    static block blocks[MAX_MESSAGES + 1];
    const header form = read_header(file, address);
    blocks[0] = form.first;
    for (size_t i = 0, count = 1, messages = 0; i < count; i++) {
        for (uint64_t at = 0; at + form.head_bytes <= blocks[i].bytes;) {
            cursor head = load(file, blocks[i].address + at, room, form.head_bytes);
            const uint64_t type = take_number(&head, form.is_old ? 2 : 1), bytes = take_number(&head, 2),
                           flags = take_number(&head, 1);
            const cursor message = load(file, blocks[i].address + at + form.head_bytes, room, bytes);
            at += form.head_bytes + bytes;
            if (head.is_short || message.is_short || at > blocks[i].bytes || ++messages > MAX_MESSAGES)
                return "the header of an array does not hold together";
            if (type == ATTRIBUTE && !(flags & IS_SHARED) && !attribute_fits(file, message))
                return "an attribute does not have the size that it is given";
            if (type == CONTINUATION)
                blocks[count++] = read_continuation(file, form.is_old, message);
        }
    }
    return NULL;
}
