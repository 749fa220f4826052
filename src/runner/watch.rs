//! Names the work that takes seconds while it is still running, so that a slow shader is not taken
//! for a hang.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// How long work may take before it is named.
const PATIENCE: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// What one thread is doing, and since when, until it has been named.
#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<Option<(String, Instant)>>>);

impl Activity {
    pub fn during<T>(&self, name: String, work: impl FnOnce() -> T) -> T {
        *self.current() = Some((name, Instant::now()));
        let outcome = work();
        *self.current() = None;
        outcome
    }

    /// Its name if it is overdue at `now`, but only once.
    fn take_overdue(&self, now: Instant) -> Option<String> {
        self.current().take_if(|(_, start)| now >= *start + PATIENCE).map(|(name, _)| name)
    }

    fn current(&self) -> MutexGuard<'_, Option<(String, Instant)>> {
        self.0.lock().expect("no work is done under the lock")
    }
}

/// Does `work`, while another thread gives `say` a line for each activity that becomes overdue.
pub(super) fn watching(activities: &[Activity], say: impl Fn(String) + Send, work: impl FnOnce()) {
    std::thread::scope(|scope| {
        // Dropping the sender wakes the watcher at once, after a panic too.
        let (_working, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout) {
                for name in activities.iter().filter_map(|it| it.take_overdue(Instant::now())) {
                    say(format!("still running after {} s: {name}", PATIENCE.as_secs()));
                }
            }
        });
        work();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_named_once_and_only_while_it_is_overdue() {
        let (activity, before) = (Activity::default(), Instant::now());
        let late = || activity.take_overdue(Instant::now() + PATIENCE);
        activity.during("quick".into(), || assert_eq!(activity.take_overdue(before), None));
        assert_eq!(late(), None);
        assert_eq!(
            activity.during("slow".into(), || [late(), late()]),
            [Some("slow".into()), None]
        );
    }
}
