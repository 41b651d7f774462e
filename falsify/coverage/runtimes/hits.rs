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

    // Whether the mutant with this slot is on. If none is, this logs that the slot was reached.
    #[inline]
    pub(super) fn on(slot: usize) -> bool {
        static CHOSEN: AtomicU32 = AtomicU32::new(!0);
        let mut chosen = CHOSEN.load(Ordering::Relaxed);
        if chosen == !0 {
            let shared = std::fs::read(std::concat!($HOME, "/shared")).unwrap();
            chosen = u32::from_ne_bytes([shared[4], shared[5], shared[6], shared[7]]);
            CHOSEN.store(chosen, Ordering::Relaxed);
        }
        if chosen == 0 {
            hit(slot)
        }
        chosen as usize == $FIRST + slot + 1
    }

    #[cold]
    fn log(slot: usize) {
        let is_doc_test = std::env::current_exe().map_or(false, |path| path.ends_with("rust_out"));
        let thread = std::thread::current();
        let test = if is_doc_test { "(doc-test)" } else { thread.name().unwrap_or("") };
        let record = std::format!("{} t {} {}\n", std::process::id(), slot, test);
        let mut file = std::fs::OpenOptions::new().append(true).open(std::concat!($HOME, "/hits")).unwrap();
        file.write_all(record.as_bytes()).unwrap();
    }
}
