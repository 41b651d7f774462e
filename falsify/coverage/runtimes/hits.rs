// The runtime of the coverage probes. It appends to the log that coverage/log.py reads.
// It has no unsafe code, and names `std` itself, since the crate may forbid the one and do without the other.
#[allow(warnings, dead_code, unused_extern_crates, unused_qualifications)]
mod $NAME {
    extern crate std;
    use self::std::cell::RefCell;
    use self::std::io::Write;
    use self::std::sync::atomic::{AtomicU32, Ordering};

    self::std::thread_local!(static LOGGED: RefCell<[bool; $COUNT]> = RefCell::new([false; $COUNT]));

    #[inline]
    pub(super) fn hit(slot: usize) {
        if !LOGGED.with(|logged| std::mem::replace(&mut logged.borrow_mut()[slot], true)) {
            log($FIRST + slot)
        }
    }

    static CALLS: AtomicU32 = AtomicU32::new(0);
    // One more than the number of the mutant that is on, and the number of calls that shows an endless loop, or 0.
    static CHOSEN: AtomicU32 = AtomicU32::new(!0);
    static MOST_CALLS: AtomicU32 = AtomicU32::new(0);

    // Whether the mutant with this slot is on. If none is, this logs that the slot was reached, and how often it is asked.
    #[inline]
    pub(super) fn on(slot: usize) -> bool {
        if CHOSEN.load(Ordering::Acquire) == !0 {
            let shared = std::fs::read(std::concat!($HOME, "/shared")).unwrap();
            let word = |at: usize| u32::from_ne_bytes([shared[at], shared[at + 1], shared[at + 2], shared[at + 3]]);
            MOST_CALLS.store(word(8), Ordering::Relaxed);
            CHOSEN.store(word(4), Ordering::Release);
        }
        let (chosen, earlier) = (CHOSEN.load(Ordering::Relaxed), CALLS.fetch_add(1, Ordering::Relaxed));
        if chosen == 0 {
            hit(slot);
            if earlier & earlier.wrapping_add(1) == 0 {
                append(&std::format!("n {}", earlier))
            }
        } else if earlier == MOST_CALLS.load(Ordering::Relaxed) && earlier != 0 {
            append("e ");
            std::process::exit(3)
        }
        chosen as usize == $FIRST + slot + 1
    }

    #[cold]
    fn log(slot: usize) {
        let is_doc_test = std::env::current_exe().map_or(false, |path| path.ends_with("rust_out"));
        let thread = std::thread::current();
        let test = if is_doc_test { "(doc-test)" } else { thread.name().unwrap_or("") };
        append(&std::format!("t {} {}", slot, test))
    }

    #[cold]
    fn append(text: &str) {
        let record = std::format!("{} {}\n", std::process::id(), text);
        let mut file = std::fs::OpenOptions::new().append(true).open(std::concat!($HOME, "/hits")).unwrap();
        file.write_all(record.as_bytes()).unwrap();
    }
}
