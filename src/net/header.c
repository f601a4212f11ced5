#include "net/header.h"

#include <string.h>

enum { SEQUENCE_BYTES = 8, DCA1000_NUMBER_BYTES = 4, DCA1000_BYTES = 10 };
static const uint64_t most_offset = UINT64_C(1) << 56; // so that no sum of offsets can overflow

static uint64_t read_little_endian(const char *from, size_t bytes)
{
    uint64_t number = 0;
    while (bytes-- > 0)
        number = number << 8 | (unsigned char)from[bytes];
    return number;
}

// The card's count of packets wraps within a day, and says nothing that its count of bytes does not.
bool wj_header_parse(wj_header header, const char *packet, size_t size, wj_piece *piece)
{
    const size_t header_bytes = header == WJ_HEADER_DCA1000 ? DCA1000_BYTES : SEQUENCE_BYTES;
    if (size <= header_bytes)
        return false;
    *piece = (wj_piece){.data = packet + header_bytes, .bytes = size - header_bytes};
    if (header == WJ_HEADER_DCA1000) {
        piece->offset =
            read_little_endian(packet + DCA1000_NUMBER_BYTES, DCA1000_BYTES - DCA1000_NUMBER_BYTES);
        return true;
    }
    const uint64_t number = read_little_endian(packet, SEQUENCE_BYTES);
    if (number == 0 || number > most_offset / piece->bytes)
        return false;
    piece->stride = piece->bytes;
    piece->offset = (number - 1) * piece->stride;
    return true;
}

// A mark and a version, the first item's index, and the number of tags. In samples, the 8 bytes of that
// number would hardly ever be so small.
bool wj_header_count_tags(const char *message, size_t size, uint64_t *tags)
{
    static const char mark[] = {(char)0xf0, 0x5f, 1};
    if (size < WJ_TAG_HEADER_BYTES || memcmp(message, mark, sizeof mark) != 0)
        return false;
    *tags = read_little_endian(message + WJ_TAG_HEADER_BYTES - sizeof *tags, sizeof *tags);
    return *tags < size;
}
