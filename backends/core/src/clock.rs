//! The clock that allocators are timed by.
//!
//! It is the thread's processor time, which stands still while the system runs something else. That
//! would make the work of another process free, so the time spent waiting for one is added.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

thread_local! {
    static WAITED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Only the difference of two readings on one thread has a meaning.
pub(crate) fn now() -> Duration {
    ThreadTime::now().as_duration() + WAITED.get()
}

/// Runs `wait`, which sleeps while another process works for this thread, and counts it as work.
pub fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = wait();
    WAITED.set(WAITED.get() + start.elapsed());
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_counts_only_as_a_wait_for_work() {
        const NAP: Duration = Duration::from_millis(100);
        let start = now();
        std::thread::sleep(NAP);
        assert!(now() - start < NAP);
        waiting(|| std::thread::sleep(NAP));
        assert!(now() - start >= NAP);
    }
}
