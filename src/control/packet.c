// liblo reads and writes single messages. The framing is checked here first, since liblo follows bundles to
// any depth and reads past a blob that is cut short.
#include "control/packet.h"

#include <arpa/inet.h>
#include <endian.h>
#include <string.h>

enum { MAX_DEPTH = 8, BUNDLE_HEADER_BYTES = 16 };

static size_t padded(size_t string_length)
{
    return (string_length + 4) & ~(size_t)3;
}

// An argument may be only 4-aligned, so it is copied out.
static bool to_number(char type, const void *argument, double *number)
{
    lo_arg value = {0};
    if (strchr("ifhd", type))
        memcpy(&value, argument, strchr("if", type) ? 4 : 8);
    *number = type == 'i'   ? value.i
              : type == 'h' ? (double)value.h
              : type == 'f' ? value.f
              : type == 'd' ? value.d
                            : type == 'T';
    return strchr("ihfdTF", type);
}

static void read_arguments(wj_message *message, lo_message parsed, double *numbers)
{
    const char *types = lo_message_get_types(parsed);
    lo_arg **arguments = lo_message_get_argv(parsed);
    // Some surfaces send a lone impulse or nil for a button.
    message->count = strcmp(types, "I") == 0 || strcmp(types, "N") == 0 ? 0 : strlen(types);
    size_t number_count = 0;
    for (size_t i = 0; i < message->count; i++)
        number_count += to_number(types[i], arguments[i], &numbers[i]);
    if (types[0] == 's' || types[0] == 'S')
        message->text = (const char *)arguments[0];
    message->numbers = number_count == message->count ? numbers : NULL;
    message->numbers_after_text = message->text && number_count + 1 == message->count ? numbers + 1 : NULL;
}

static void read_message(char *bytes, size_t size, uint64_t time_tag, wj_message_handler *handler,
                         void *context)
{
    double numbers[WJ_MAX_ARGUMENTS];
    wj_message message = {
        .address = bytes, .numbers = numbers, .time_tag = time_tag, .bytes = bytes, .size = size};
    const size_t tags_at = padded(strlen(bytes));
    const size_t tag_length = strnlen(bytes + tags_at, size - tags_at);
    lo_message parsed = NULL;
    if (tags_at == size)
        message.count = 0; // the oldest senders leave out an empty type tag
    else if (tag_length > WJ_MAX_ARGUMENTS + 1)
        message.fault = "too many arguments";
    else if (memchr(bytes + tags_at, 'b', tag_length))
        message.fault = "no address takes a blob";
    else if ((parsed = lo_message_deserialise(bytes, size, NULL)))
        read_arguments(&message, parsed, numbers);
    else
        message.fault = "the arguments do not match their type tag";
    handler(context, &message);
    if (parsed)
        lo_message_free(parsed);
}

// With no handler, it only checks the framing.
static bool walk(char *bytes, size_t size, int depth, uint64_t time_tag, wj_message_handler *handler,
                 void *context)
{
    if (size == 0 || size % 4 != 0)
        return false;
    if (bytes[0] == '/') {
        const size_t length = strnlen(bytes, size);
        if (length == size || length > WJ_MAX_ADDRESS_LENGTH)
            return false;
        if (handler)
            read_message(bytes, size, time_tag, handler, context);
        return true;
    }
    if (depth == MAX_DEPTH || size < BUNDLE_HEADER_BYTES || memcmp(bytes, "#bundle", 8) != 0)
        return false;
    uint64_t own_tag = 0;
    memcpy(&own_tag, bytes + 8, sizeof own_tag);
    time_tag = be64toh(own_tag) > time_tag ? be64toh(own_tag) : time_tag;
    for (size_t at = BUNDLE_HEADER_BYTES; at < size;) {
        uint32_t length = 0;
        memcpy(&length, bytes + at, sizeof length);
        length = ntohl(length);
        at += sizeof length;
        if (length > size - at || !walk(bytes + at, length, depth + 1, time_tag, handler, context))
            return false;
        at += length;
    }
    return true;
}

bool wj_packet_read(char *bytes, size_t size, wj_message_handler *handler, void *context)
{
    return size <= WJ_MAX_PACKET_BYTES && walk(bytes, size, 0, 0, NULL, NULL) &&
           walk(bytes, size, 0, 0, handler, context);
}
