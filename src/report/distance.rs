//! How far each allocator is from the limit: the tier that the pressure allows, the bound on spill
//! cost, and the copies of an allocator that proves its answers optimal.

use super::table::{Cell, Row, Table};
use super::warnings::shaders;
use super::{Bench, run_name};
use crate::results::{Metric, ResultSet};

/// Counts over the same shaders as the totals.
pub(super) struct Distance {
    caption: String,
    /// A label, and a count for each run. A run that records no tiers has none.
    rows: Vec<(String, Vec<Option<usize>>)>,
}

/// What is compared of one program in one run.
#[derive(Clone, Copy)]
struct Program {
    is_below: bool,
    is_proven: bool,
    /// Fixed registers can let two tiers both beat the pressure's, and lose nothing. Then the
    /// occupancy, or a replayed problem's tier, tells them apart.
    tier: [Option<f64>; 3],
    copies: usize,
    spill_cost: usize,
    bound: usize,
    recomputes: bool,
}

impl Program {
    fn new(run: &ResultSet, row: usize) -> Self {
        let get = |metric| run.column(&metric)?.get(row);
        Self {
            is_below: get(Metric::TiersLost).is_some_and(|lost| lost > 0.0),
            is_proven: get(Metric::Proven) == Some(1.0),
            tier: [Metric::TiersLost, Metric::Threads, Metric::Tier].map(get),
            copies: get(Metric::Moves).unwrap_or(0.0) as usize,
            spill_cost: get(Metric::SpillCost).unwrap_or(0.0) as usize,
            bound: get(Metric::SpillBound).unwrap_or(0.0) as usize,
            recomputes: get(Metric::Recomputes).is_some_and(|count| count > 0.0),
        }
    }
}

impl Distance {
    /// `None` if no run records the tiers that it lost.
    pub fn new(bench: &Bench) -> Option<Self> {
        bench.runs().find_map(|run| run.column(&Metric::TiersLost))?;
        let programs = |(run, rows): (&ResultSet, Vec<usize>)| -> Vec<_> {
            let has_tiers = run.column(&Metric::TiersLost).is_some();
            rows.into_iter().filter(|_| has_tiers).map(|row| Program::new(run, row)).collect()
        };
        let runs: Vec<_> = bench.runs().zip(bench.common_rows()).map(programs).collect();
        let row = |label: &str, count: &dyn Fn(&[Program]) -> usize| {
            let counts = runs.iter().map(|run| (!run.is_empty()).then(|| count(run)));
            (label.to_owned(), counts.collect())
        };
        let mut rows = vec![row("below the tier that pressure allows", &|run| {
            run.iter().filter(|program| program.is_below).count()
        })];

        if bench.runs().any(|run| run.column(&Metric::SpillBound).is_some()) {
            let total =
                |run: &[Program], of: fn(&Program) -> usize| run.iter().map(of).sum::<usize>();
            let (bound, cost) =
                (|run: &[_]| total(run, |it| it.bound), |run: &[_]| total(run, |it| it.spill_cost));
            rows.extend([
                row("bound on spill cost", &bound),
                row("spill cost above it", &|run| {
                    total(run, |it| it.spill_cost.saturating_sub(it.bound))
                }),
                row("bound, in % of spill cost", &|run| {
                    (100 * bound(run)).checked_div(cost(run)).unwrap_or(100)
                }),
                row("shaders below it, by recomputing", &|run| {
                    total(run, |it| (it.recomputes && it.spill_cost < it.bound).into())
                }),
            ]);
        }

        let prover = bench.runs().zip(&runs).find(|(run, _)| run.column(&Metric::Proven).is_some());
        let Some((prover, best)) = prover else {
            let caption = "For copies against a proven optimum, add the allocator \"exact\".";
            return Some(Self { caption: caption.to_owned(), rows });
        };
        let sum = |run: &[Program], term: fn(usize, usize) -> usize| {
            let pairs =
                run.iter().zip(best).filter(|(own, best)| best.is_proven && own.tier == best.tier);
            pairs.map(|(own, best)| term(own.copies, best.copies)).sum()
        };
        rows.extend([
            row("proven, and at the same tier", &|run| sum(run, |_, _| 1)),
            row("copies in those", &|run| sum(run, |own, _| own)),
            row("proven copies in those", &|run| sum(run, |_, best| best)),
            row("shaders with more copies", &|run| sum(run, |own, best| (own > best).into())),
            row("shaders with fewer, by splitting", &|run| {
                sum(run, |own, best| (own < best).into())
            }),
        ]);
        let caption = format!(
            "{} proved {} of {} optimal without live-range splitting.",
            run_name(prover),
            best.iter().filter(|program| program.is_proven).count(),
            shaders(best.len()),
        );
        Some(Self { caption, rows })
    }

    pub fn table(&self, bench: &Bench) -> Table {
        let cell = |count: &Option<usize>| count.map_or(Cell::figure("-"), Cell::figure);
        let rows = self.rows.iter().map(|(label, counts)| Row::new(label, counts.iter().map(cell)));
        Table::new(&self.caption, "Count", bench.runs().map(run_name), rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Miss, Provenance, Row};

    /// For each shader its tiers lost, its moves and any proof, unless it fails.
    fn run(allocator: &str, shaders: [Option<(u8, u8, Option<u8>)>; 5]) -> ResultSet {
        let row = |(number, figures): (usize, Option<(u8, u8, Option<u8>)>)| {
            let metrics = figures.map(|(lost, moves, proven)| {
                let proven = proven.map(|proven| (Metric::Proven, proven));
                let all = [(Metric::TiersLost, lost), (Metric::Moves, moves)].into_iter();
                all.chain(proven).map(|(metric, value)| (metric, value.into())).collect()
            });
            let outcome = metrics.ok_or(Miss::Failed("no room".into()));
            Row { shader: number.to_string(), stage: "FS".into(), input_hash: None, outcome }
        };
        let provenance = Provenance { allocator: allocator.to_owned(), ..Provenance::default() };
        ResultSet::new(provenance, shaders.into_iter().enumerate().map(row))
    }

    fn heuristic() -> ResultSet {
        let figures = [(0, 7), (0, 1), (1, 50), (0, 60), (1, 70)];
        run("mine", figures.map(|(lost, moves)| Some((lost, moves, None))))
    }

    fn figures(distance: &Distance) -> Vec<String> {
        let figure = |count: &Option<usize>| count.map_or("-".to_owned(), |it| it.to_string());
        distance.rows.iter().map(|it| Vec::from_iter(it.1.iter().map(figure)).join(" ")).collect()
    }

    #[test]
    fn copies_are_compared_where_they_are_proven_and_the_tier_is_equal() {
        let proofs = [(0, 3, 1), (0, 2, 1), (0, 9, 1), (0, 20, 0)];
        let [a, b, c, d] = proofs.map(|(lost, moves, proven)| Some((lost, moves, Some(proven))));
        let (baseline, others) =
            (heuristic(), [run("best", [a, b, c, d, None]), run("x", [None; 5])]);
        let bench = Bench::new(&baseline, &others);
        let distance = Distance::new(&bench).unwrap();
        assert!(distance.caption.starts_with("best proved 3 of 4 shaders"));
        assert_eq!(figures(&distance), ["1 0 -", "2 3 -", "8 14 -", "5 14 -", "1 0 -", "1 0 -"]);

        let folder = tempfile::tempdir().unwrap();
        bench.write_folder(folder.path()).unwrap();
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        let text = bench.text(false).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains("proven copies in those 5 14 -"), "{text}");
        assert!(read("summary.md").contains("| proven copies in those | 5 | 14 | \\- |\n"));
        assert!(read("index.html").contains("proven copies in those</th><td>5</td><td>14</td>"));
    }

    #[test]
    fn without_proofs_it_says_how_to_get_them() {
        let distance = Distance::new(&Bench::new(&heuristic(), &[])).unwrap();
        assert_eq!(figures(&distance), ["2"]);
        assert!(distance.caption.contains("add the allocator"));
    }
}
