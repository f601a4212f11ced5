// How calls report failure. Include <warpjack/plugin.h>, not this file.
#pragma once

#include <stdarg.h>
#include <stdio.h>

// Only warpjack's own build defines WJ_CHECK_STATUS. There, clang, clang-tidy and nvcc refuse a call whose
// status is dropped. A cast to void marks the calls that need no test: the failure stays in a wj_error that
// is read afterwards, or it cannot happen, or it does not matter.
#if defined(WJ_CHECK_STATUS) && defined(__cplusplus)
#define WJ_NODISCARD [[nodiscard]]
#elif defined(WJ_CHECK_STATUS) && defined(__clang__)
#define WJ_NODISCARD __attribute__((warn_unused_result))
#else
#define WJ_NODISCARD
#endif

typedef enum WJ_NODISCARD wj_status {
    WJ_OK,
    WJ_END,       // not a failure: a source has nothing more to give
    WJ_BAD_INPUT, // the command line, the preset or a file that it names is at fault
    WJ_NO_MEMORY,
    WJ_FAILED,      // the machine is at fault: a device, a disk, a server
    WJ_UNAVAILABLE, // not for plugins: a JACK server or the CUDA module is absent
    WJ_NOT_YET,     // not a failure: a source has nothing now, and will call `wake` when it has
} wj_status;

typedef struct wj_error {
    wj_status status;
    char message[1020];
} wj_error;

// Records a failure and returns its status. Any thread; it does not allocate.
__attribute__((format(printf, 3, 4))) static inline wj_status wj_fail(wj_error *error, wj_status status,
                                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

// Returns from the calling function unless `call` gives WJ_OK.
#define WJ_TRY(call)                                                                                         \
    do {                                                                                                     \
        const wj_status wj_tried = (call);                                                                   \
        if (wj_tried != WJ_OK)                                                                               \
            return wj_tried;                                                                                 \
    } while (0)
