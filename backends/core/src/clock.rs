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

/// Does `work`, and gives the time that it took.
///
/// Processor time is read by a system call, which takes a good part of the time of a short program. The
/// wall clock is read within those calls, and counts only a pause of the thread too much. So both
/// overstate the time, and the lesser is nearer.
pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let now = || ThreadTime::now().as_duration() + WAITED.get();
    let (start, wall) = (now(), Instant::now());
    let outcome = work();
    let elapsed = wall.elapsed();
    (outcome, elapsed.min(now() - start))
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
        let nap = || std::thread::sleep(NAP);
        assert!(timed(nap).1 < NAP);
        assert!(timed(|| waiting(nap)).1 >= NAP);
    }
}
