//! Summaries of samples, and 95% confidence intervals by Student's t.

use distrs::StudentsT;

/// The extremes and centre of a sample.
#[derive(Debug, PartialEq)]
pub(super) struct Summary {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub median: f64,
}

impl Summary {
    /// The sample must not be empty.
    pub fn of(mut sample: Vec<f64>) -> Self {
        sample.sort_unstable_by(f64::total_cmp);
        let last = sample.len() - 1;
        Self {
            min: sample[0],
            max: sample[last],
            mean: mean(&sample),
            median: (sample[last / 2] + sample[last.div_ceil(2)]) / 2.0,
        }
    }
}

/// A 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// For the mean of a sample of at least two.
    pub fn of_mean(sample: &[f64]) -> Self {
        let mean = mean(sample);
        let squares = sample.iter().map(|value| (value - mean).powi(2)).sum();
        Self::around(mean, squares, sample.len())
    }

    /// For the relative change of a total, from at least two (before, after) pairs whose total
    /// before is not zero. This is the ratio estimator, with the jackknife's variance. The usual
    /// linearised variance is far too small if one shader is most of the total, since the ratio then
    /// follows that shader and leaves it no residual.
    pub fn of_total(pairs: &[(f64, f64)]) -> Self {
        let (before, after) = pairs.iter().fold((0.0, 0.0), |sum, (b, a)| (sum.0 + b, sum.1 + a));
        let (ratio, others) = (after / before, (pairs.len() - 1) as f64);
        // How far the ratio falls without each shader, scaled to stand for one observation.
        let pulls =
            Vec::from_iter(pairs.iter().map(|(b, a)| others * (a - ratio * b) / (before - b)));
        let mean = mean(&pulls);
        let squares: f64 = pulls.iter().map(|pull| (pull - mean).powi(2)).sum();
        // Without the only shader that had any, there is no ratio, and so no telling.
        Self::around(
            ratio - 1.0,
            if squares.is_nan() { f64::INFINITY } else { squares },
            pairs.len(),
        )
    }

    /// `squares` is the sum of the squared deviations of `count` values.
    fn around(centre: f64, squares: f64, count: usize) -> Self {
        let freedom = (count - 1) as f64;
        let margin = t_975(freedom) * (squares / freedom / count as f64).sqrt();
        Self { low: centre - margin, high: centre + margin }
    }

    pub fn spans_zero(self) -> bool {
        self.low < 0.0 && self.high > 0.0
    }
}

/// A second pass takes out the first one's rounding error, so equal values have that mean exactly.
fn mean(sample: &[f64]) -> f64 {
    let count = sample.len() as f64;
    let rough = sample.iter().sum::<f64>() / count;
    rough + sample.iter().map(|value| value - rough).sum::<f64>() / count
}

/// For a small sample the library's quantile has fewer good digits than reports print, so a step
/// of the secant method refines it. For a large one it is exact enough.
fn t_975(freedom: f64) -> f64 {
    const STEP: f64 = 1e-4;
    let rough = StudentsT::ppf(0.975, freedom);
    if freedom > 200.0 {
        return rough;
    }
    let excess = |t| share_within(t, freedom as u32) - 0.95;
    rough - excess(rough) * STEP / (excess(rough + STEP) - excess(rough))
}

/// The probability of a value between `-t` and `t`, by the finite series for whole degrees of
/// freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4). The library's distribution function
/// overflows a counter just below 20 degrees.
fn share_within(t: f64, freedom: u32) -> f64 {
    let angle = (t / f64::from(freedom).sqrt()).atan();
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (freedom % 2..freedom - 1).step_by(2).map(f64::from) {
        sum += term;
        term *= cos * cos * (power + 1.0) / (power + 2.0);
    }
    if is_odd { (angle + sin * sum) * std::f64::consts::FRAC_2_PI } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (freedom, t) in [
            (3.0, 3.182446305),
            (10.0, 2.228138852),
            (18.0, 2.100922040),
            (19.0, 2.093024054),
            (1000.0, 1.962339081),
            (499_999.0, 1.959968729),
        ] {
            assert!((t_975(freedom) - t).abs() < 1e-8, "{freedom}: {}", t_975(freedom));
        }
    }

    #[test]
    fn the_quantile_falls_with_every_further_shader() {
        let quantiles: Vec<_> = (1..400).map(|freedom| t_975(f64::from(freedom))).collect();
        assert!(quantiles.is_sorted_by(|a, b| a > b));
    }

    #[test]
    fn an_even_samples_median_lies_between_its_middle_values() {
        let expected = Summary { min: 1.0, max: 10.0, mean: 4.0, median: 2.5 };
        assert_eq!(Summary::of(vec![3.0, 10.0, 1.0, 2.0]), expected);
    }

    #[test]
    fn one_large_shader_does_not_make_a_change_certain() {
        let mut pairs = vec![(729.0, 711.0), (195.0, 190.0), (60.0, 61.0), (9.0, 11.0)];
        pairs.extend([(58.0, 58.0); 5]);
        let Interval { low, high } = Interval::of_total(&pairs);

        let ratio = |left_out: usize| {
            let kept = || pairs.iter().enumerate().filter(|it| it.0 != left_out).map(|it| it.1);
            kept().map(|it| it.1).sum::<f64>() / kept().map(|it| it.0).sum::<f64>()
        };
        let ratios = Vec::from_iter((0..9).map(ratio));
        let squares: f64 = ratios.iter().map(|it| (it - mean(&ratios)).powi(2)).sum();
        assert!(((high - low) / 2.0 - t_975(8.0) * (squares * 8.0 / 9.0).sqrt()).abs() < 1e-12);
        assert!(low < 0.0 && high > 0.0);
    }

    #[test]
    fn a_total_that_was_one_shaders_has_no_bounds() {
        let interval = Interval::of_total(&[(8.0, 4.0), (0.0, 1.0), (0.0, 1.0), (0.0, 1.0)]);
        assert_eq!(interval, Interval { low: f64::NEG_INFINITY, high: f64::INFINITY });
    }

    #[test]
    fn with_equal_sizes_a_totals_interval_is_that_of_the_mean_change() {
        let total = Interval::of_total(&[(10.0, 9.0), (10.0, 10.0), (10.0, 7.0), (10.0, 12.0)]);
        let mean = Interval::of_mean(&[-0.1, 0.0, -0.3, 0.2]);
        assert!((total.low - mean.low).abs() < 1e-12 && (total.high - mean.high).abs() < 1e-12);
        assert!((mean.high - 0.281240).abs() < 1e-6, "{mean:?}");
    }
}
