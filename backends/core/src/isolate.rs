//! Turns a panic into the failure of one shader.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_ISOLATED: Cell<bool> = const { Cell::new(false) };
    /// Where this thread's last isolated panic was, and its message.
    static REPORT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives its error or panic as text. After a panic, whatever `work` borrowed
/// mutably may be half changed.
pub fn isolate<T, E: Display>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if IS_ISOLATED.get() {
                REPORT.set(Some(info.to_string().replacen('\n', " ", 1)));
            }
            // Whoever asks for a backtrace is debugging, and gets it.
            let is_debugging = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
            if !IS_ISOLATED.get() || is_debugging {
                usual(info);
            }
        }));
    });
    let was_isolated = IS_ISOLATED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_ISOLATED.set(was_isolated);
    match outcome {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err(REPORT.take().unwrap_or_else(|| "panicked".to_owned())),
    }
}
