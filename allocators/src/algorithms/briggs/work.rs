//! Counts the visits to vregs, edges and moves, so that tests can bound them without a clock.

#[cfg(test)]
thread_local! {
    pub(super) static VISITS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[inline]
pub(super) fn count(_visits: usize) {
    #[cfg(test)]
    VISITS.set(VISITS.get() + _visits);
}
