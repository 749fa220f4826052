//! Errors as C sees them, and the guard that turns a panic into one.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use rabench_allocators::{Error, Obstacle};

use crate::pointer;

/// The kind of an error. A later version can add kinds.
pub type rabench_status = u32;
/// There is no error.
pub const RABENCH_OK: rabench_status = 0;
/// A call broke a rule of this header.
pub const RABENCH_MISUSE: rabench_status = 1;
/// The problem breaks a rule of the contract.
pub const RABENCH_INVALID_PROBLEM: rabench_status = 2;
/// There is no such allocator, option or value of an option.
pub const RABENCH_INVALID_SPEC: rabench_status = 3;
/// The allocator found no way to fit the problem into the registers.
pub const RABENCH_DOES_NOT_FIT: rabench_status = 4;
/// The problem uses a part of the contract that the allocator lacks.
pub const RABENCH_UNSUPPORTED: rabench_status = 5;
/// The checker refused the allocation.
pub const RABENCH_WRONG_ALLOCATION: rabench_status = 6;
/// Reading or writing failed.
pub const RABENCH_IO: rabench_status = 7;
/// Anything else, including a bug in the library.
pub const RABENCH_FAILED: rabench_status = 8;

/// A status and a message.
#[derive(Debug)]
pub struct rabench_error {
    status: rabench_status,
    message: CString,
}

pub(crate) type Outcome<T = ()> = Result<T, rabench_error>;

impl rabench_error {
    pub(crate) fn new(status: rabench_status, message: impl Display) -> Self {
        let message = CString::new(message.to_string().replace('\0', " ")).unwrap_or_default();
        Self { status, message }
    }

    /// The same, saying in which function it happened.
    pub(crate) fn within(self, function: &str) -> Self {
        Self::new(self.status, format_args!("{function}: {}", self.message.to_string_lossy()))
    }
}

#[cold]
pub(crate) fn misuse(message: impl Display) -> rabench_error {
    rabench_error::new(RABENCH_MISUSE, message)
}

/// Returns a misuse with this message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::error::misuse(format_args!($($message)+)));
        }
    };
}
pub(crate) use require;

impl From<Error> for rabench_error {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::DoesNotFit(_) => RABENCH_DOES_NOT_FIT,
            Error::Unsupported(_) => RABENCH_UNSUPPORTED,
            _ => RABENCH_FAILED,
        };
        Self::new(status, error)
    }
}

impl From<rabench_error> for Error {
    fn from(error: rabench_error) -> Self {
        let message = error.message.to_string_lossy().into_owned();
        match error.status {
            RABENCH_DOES_NOT_FIT => Self::DoesNotFit(Obstacle::default()),
            RABENCH_UNSUPPORTED => Self::Unsupported(message),
            _ => Self::Failed(message),
        }
    }
}

/// Runs `work`, and makes an error of a panic, which would otherwise abort the caller's process.
/// The caller must discard whatever `work` may have left half changed.
#[inline]
pub(crate) fn guard<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(rabench_error::new(RABENCH_FAILED, format_args!("a bug in librabench: {cause}")))
    })
}

/// The body of a function that returns an error or NULL.
pub(crate) fn report(work: impl FnOnce() -> Outcome) -> *mut rabench_error {
    guard(work).err().map_or(ptr::null_mut(), pointer::give)
}

/// An error for an allocator of your own to return. The message is copied. A status of RABENCH_OK
/// or a NULL message makes it a RABENCH_MISUSE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_error_new(
    status: rabench_status,
    message: *const c_char,
) -> *mut rabench_error {
    report(|| {
        require!(status != RABENCH_OK, "an error cannot be RABENCH_OK");
        let message = unsafe { pointer::text(message, "message") }?;
        Err(rabench_error::new(status, message))
    })
}

/// The kind of `error`, or RABENCH_OK for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_error_status(error: *const rabench_error) -> rabench_status {
    unsafe { error.as_ref() }.map_or(RABENCH_OK, |error| error.status)
}

/// Its cause, which can have several lines, or "" for NULL. The text lasts as long as `error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_error_message(error: *const rabench_error) -> *const c_char {
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_error_free(error: *mut rabench_error) {
    drop(unsafe { pointer::take(error) });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_cause() {
        let count = std::hint::black_box(2);
        let errors = [guard::<()>(|| panic!("plain")), guard(|| panic!("{count}\0words"))];
        let errors = errors.map(|outcome| outcome.unwrap_err());
        assert!(errors.iter().all(|error| error.status == RABENCH_FAILED));
        assert_eq!(errors[0].message.as_c_str(), c"a bug in librabench: plain");
        assert_eq!(errors[1].message.as_c_str(), c"a bug in librabench: 2 words");
    }
}
