//! One row of results from several compilations of a shader.

use rabench_backend::Metrics;

/// Replaces each time in `first` by its median over `first` and `later`, and adds its extremes.
/// Nothing else should differ between them, so the other metrics stay those of `first`.
pub(super) fn summarise(first: &mut Metrics, later: &[Metrics]) {
    let mut extremes = Metrics::new();
    for (metric, value) in first.iter_mut() {
        let Some([least, most]) = metric.spread() else { continue };
        let others = later.iter().flatten().filter(|it| it.0 == *metric).map(|it| it.1);
        let mut times = Vec::from_iter(others.chain([*value]));
        times.sort_by(f64::total_cmp);
        let last = times.len() - 1;
        *value = f64::midpoint(times[last / 2], times[last.div_ceil(2)]).round();
        extremes.extend([(least, times[0]), (most, times[last])]);
    }
    first.extend(extremes);
}

#[test]
fn one_slow_run_moves_the_spread_and_not_the_time() {
    use rabench_backend::Metric;
    let run = |time| vec![(Metric::Inst, 7.0), (Metric::SolveNs, time)];
    let mut first = run(900.0);
    summarise(&mut first, &[10.0, 14.0, 12.0].map(run));
    let spread = vec![(Metric::SolveMinNs, 10.0), (Metric::SolveMaxNs, 900.0)];
    assert_eq!(first, [run(13.0), spread].concat());
}
