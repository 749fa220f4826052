//! C's pointers as references. Each function refuses NULL by the argument's `name`, and trusts any
//! other pointer to be what the header asks for.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::error::{Outcome, misuse, rabench_error, require};

fn null(name: &str) -> rabench_error {
    misuse(format_args!("`{name}` is NULL"))
}

pub unsafe fn shared<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn exclusive<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

/// Where a function puts its answer. It is cleared at once, so that it is NULL after any error.
pub unsafe fn output<'a, P: Nullable>(pointer: *mut P, name: &str) -> Outcome<&'a mut P> {
    if !pointer.is_null() {
        // C may have left it uninitialised, and a reference to that must not exist.
        unsafe { pointer.write(P::NULL) };
    }
    unsafe { exclusive(pointer, name) }
}

pub trait Nullable {
    const NULL: Self;
}

impl<T> Nullable for *const T {
    const NULL: Self = ptr::null();
}

impl<T> Nullable for *mut T {
    const NULL: Self = ptr::null_mut();
}

pub unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // No list of the contract is longer, and a count that has wrapped round is.
    require!(count <= i32::MAX as usize / size_of::<T>(), "`{name}` cannot have {count} items");
    require!(!first.is_null(), "`{name}` is NULL");
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

pub unsafe fn text<'a>(first: *const c_char, name: &str) -> Outcome<&'a str> {
    require!(!first.is_null(), "`{name}` is NULL");
    let text = unsafe { CStr::from_ptr(first) }.to_str();
    text.map_err(|_| misuse(format_args!("`{name}` is not UTF-8")))
}

/// Makes C the owner of `value`.
pub fn give<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Takes back what [`give`] gave.
pub unsafe fn take<T>(handle: *mut T) -> Option<T> {
    (!handle.is_null()).then(|| *unsafe { Box::from_raw(handle) })
}
