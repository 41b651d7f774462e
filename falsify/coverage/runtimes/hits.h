/* The runtime of the coverage probes in C and C++. It appends to the log that coverage/log.py reads.

   It comes before a file's own feature macros, so it includes no header, and declares what it needs under other names.
   Its definitions are weak, so that any number of files can have them. */
#ifndef FALSIFY_HITS_H
#define FALSIFY_HITS_H
#pragma GCC system_header
#ifdef __cplusplus
extern "C" {
#else
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"
#endif

#define FALSIFY_QUOTED(text) #text
#define FALSIFY_TEXT(text) FALSIFY_QUOTED(text)
#define FALSIFY_FROM_LIBC(name) __asm__(FALSIFY_TEXT(__USER_LABEL_PREFIX__) name)
int falsify_open(const char *, int, ...) FALSIFY_FROM_LIBC("open");
int falsify_close(int) FALSIFY_FROM_LIBC("close");
void falsify_exit(int) FALSIFY_FROM_LIBC("_exit");
int falsify_getpid(void) FALSIFY_FROM_LIBC("getpid");
int falsify_dprintf(int, const char *, ...) FALSIFY_FROM_LIBC("dprintf");
void *falsify_mmap(void *, __SIZE_TYPE__, int, int, int, long) FALSIFY_FROM_LIBC("mmap");
int *falsify_errno(void) FALSIFY_FROM_LIBC($ERRNO);
#define FALSIFY_SHARED __attribute__((weak, visibility("hidden")))

/* All processes share this number, which goes up as each test starts or ends.
   After it come one more than the number of the mutant that is on, and the number of calls of `falsify_on` that shows
   an endless loop. Each is 0 if there is none. */
FALSIFY_SHARED unsigned *falsify_epoch = 0;
/* The epoch in which each slot was last logged. */
FALSIFY_SHARED unsigned falsify_logged[$COUNT] = {0};

FALSIFY_SHARED void falsify_write(const char *kind, const char *test, int slot) {
    int error = *falsify_errno(), log = falsify_open($LOG, $APPEND);
    if (log < 0) __builtin_abort();
    if (!__atomic_load_n(&falsify_epoch, __ATOMIC_RELAXED)) {
        int file = falsify_open($SHARED_FILE, $READ_WRITE);
        __atomic_store_n(&falsify_epoch, (unsigned *)falsify_mmap(0, 12, $PROTECTION, $MAP_SHARED, file, 0), __ATOMIC_RELAXED);
        falsify_close(file);
        falsify_dprintf(log, "%d x \n", falsify_getpid());
    }
    if (test) falsify_dprintf(log, "%d %s %s\n", falsify_getpid(), kind, test);
    else falsify_dprintf(log, "%d %s %d\n", falsify_getpid(), kind, slot);
    falsify_close(log);
    *falsify_errno() = error;
}

FALSIFY_SHARED void falsify_hit(int slot) {
    unsigned *shared = __atomic_load_n(&falsify_epoch, __ATOMIC_RELAXED);
    unsigned epoch = shared ? __atomic_load_n(shared, __ATOMIC_RELAXED) : 0;
    if (epoch && __atomic_load_n(&falsify_logged[slot], __ATOMIC_RELAXED) == epoch) return;
    __atomic_store_n(&falsify_logged[slot], epoch, __ATOMIC_RELAXED);
    falsify_write("h", 0, slot);
}

FALSIFY_SHARED unsigned falsify_calls = 0;

/* Whether the mutant with this slot is on. If none is, this logs that the slot was reached, and how often it is asked. */
FALSIFY_SHARED int falsify_on(int slot) {
    unsigned calls = __atomic_add_fetch(&falsify_calls, 1, __ATOMIC_RELAXED);
    if (!__atomic_load_n(&falsify_epoch, __ATOMIC_RELAXED) || !falsify_epoch[1]) {
        falsify_hit(slot);
        if (!(calls & (calls - 1))) falsify_write("n", 0, (int)((calls - 1) & 0x7fffffff));
    } else if (calls == falsify_epoch[2] && calls) {
        falsify_write("e", "", 0);
        falsify_exit(3);
    }
    return falsify_epoch[1] == (unsigned)slot + 1;
}

FALSIFY_SHARED const char *falsify_mark(const char *kind, const char *test) {
    falsify_write(kind, test, 0);
    __atomic_add_fetch(falsify_epoch, 1, __ATOMIC_RELAXED);
    return test;
}

FALSIFY_SHARED void falsify_end(const char **test) { falsify_mark("-", *test); }

#define FALSIFY_TEST(title) \
    const char *falsify_test __attribute__((cleanup(falsify_end), unused)) = falsify_mark("+", title)

#ifdef __cplusplus
}
#endif
#endif
