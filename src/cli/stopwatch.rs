//! Where the time of a compilation goes.

use std::fmt;
use std::time::{Duration, Instant};

use rabench_backend::Pass;

use crate::text::aligned;

/// Times the stages that an [`Observer`](rabench_backend::Observer) is told of. Each starts where the last
/// one ended, so they add up to the whole. It displays as a table.
pub(super) struct Stopwatch {
    lap_start: Instant,
    /// In the order in which each first ended.
    stages: Vec<Stage>,
}

struct Stage {
    name: String,
    runs: usize,
    time: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { lap_start: Instant::now(), stages: Vec::new() }
    }

    /// Ends a run of the stage `name`.
    pub fn lap(&mut self, name: &str) {
        let start = std::mem::replace(&mut self.lap_start, Instant::now());
        // Solving and checking have had their laps, so this is what is left of that pass.
        self.add(if name == Pass::ALLOCATE.name { "apply" } else { name }, self.lap_start - start);
    }

    fn add(&mut self, name: &str, time: Duration) {
        match self.stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => (stage.runs, stage.time) = (stage.runs + 1, stage.time + time),
            None => self.stages.push(Stage { name: name.to_owned(), runs: 1, time }),
        }
    }
}

impl fmt::Display for Stopwatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.stages.iter().map(|stage| stage.time).sum();
        let line = |name: &str, runs: String, time: Duration| {
            let (ms, share) = (1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
            vec![name.to_owned(), runs, format!("{ms:.3}"), format!("{share:.1}%")]
        };
        let mut lines = vec![["stage", "runs", "ms", "share"].map(String::from).to_vec()];
        lines.extend(self.stages.iter().map(|one| line(&one.name, one.runs.to_string(), one.time)));
        if !total.is_zero() {
            lines.push(line("total", String::new(), total));
        }
        f.write_str(aligned(&lines).trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runs_of_a_stage_add_up() {
        let mut stopwatch = Stopwatch::start();
        for (name, microseconds) in [("fold", 1000), ("cse", 7500), ("fold", 1500)] {
            stopwatch.add(name, Duration::from_micros(microseconds));
        }
        let expected = [
            "stage  runs      ms   share",
            "fold      2   2.500   25.0%",
            "cse       1   7.500   75.0%",
            "total        10.000  100.0%",
        ];
        assert_eq!(stopwatch.to_string(), expected.join("\n"));
    }
}
