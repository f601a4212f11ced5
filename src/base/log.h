// Keeps a thread out of the log. wj_log itself is in base/message.h.
#pragma once

// For a thread that reads files again, whose faults were told of when they were loaded.
void wj_log_silence_thread(void);
