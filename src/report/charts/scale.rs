//! A logarithmic axis that has a place for zero, where most shaders' spills are.

use std::ops::Range;

const MAX_TICKS: usize = 8;

/// Positions are powers of ten. Zero sits one below the smallest, under a tick of its own.
#[derive(Clone, Copy)]
pub(super) struct LogScale {
    low: f64,
    high: f64,
    has_zero: bool,
}

impl LogScale {
    pub fn holding(values: impl Iterator<Item = f64>) -> Self {
        let (mut span, mut has_zero) = (None, false);
        for value in values {
            if value > 0.0 {
                let (low, high) = span.unwrap_or((value, value));
                span = Some((value.min(low), value.max(high)));
            } else {
                has_zero = true;
            }
        }
        let (low, high) = span.unwrap_or((1.0, 1.0));
        let low = low.log10().floor() - f64::from(has_zero);
        Self { low, high: high.log10().ceil().max(low + 1.0), has_zero }
    }

    pub fn position(&self, value: f64) -> f64 {
        if value > 0.0 { value.log10() } else { self.low }
    }

    pub fn range(&self) -> Range<f64> {
        let room = (self.high - self.low) * 0.04;
        self.low - room..self.high + room
    }

    /// The value at a position.
    pub fn value(&self, position: f64) -> f64 {
        if self.has_zero && position <= self.low { 0.0 } else { 10f64.powf(position) }
    }

    /// The positions of the first tick and of the last.
    pub fn ends(&self) -> [f64; 2] {
        [self.low, self.high]
    }

    /// Few enough that every tick is a power of ten.
    pub fn ticks(&self) -> usize {
        ((self.high - self.low) as usize + 1).min(MAX_TICKS)
    }

    pub fn label(&self, position: f64) -> String {
        compact(self.value(position.round()))
    }
}

/// A tick label of few characters: 2500000 gives `2.5M`.
pub(super) fn compact(value: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (unit, suffix) = units.into_iter().find(|&(unit, _)| value >= unit).unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / unit * 1e6).round() / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_has_its_own_tick_below_the_smallest_value() {
        let scale = LogScale::holding([0.0, 1.0, 2500.0].into_iter());
        let label = |value| scale.label(scale.position(value));
        assert_eq!([0.0, 1.0, 1000.0].map(label), ["0", "1", "1k"]);
        assert_eq!(scale.ticks(), 6);
    }
}
