//! What a user wants to stay true of a program while it shrinks.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use rabench_allocators::{Factory, Registry};
use rabench_backend::pipeline::Program;
use rabench_backend::{Metrics, isolate};

use super::Symptom;
use super::condition::{Condition, Figure};
use crate::driver;
use crate::results::Unit;
use crate::runner::Instance;

/// That some conditions all hold or, if there are none, that an allocator's compilation fails.
pub(crate) struct Goal {
    conditions: Vec<Condition>,
    /// Each one that the conditions name, by its spec, or the one that must fail.
    allocators: BTreeMap<String, Factory>,
    /// How the first program failed.
    symptom: Option<Symptom>,
}

/// Whether a program meets a goal, with the evidence in a line.
pub(crate) enum Verdict {
    Met(String),
    Missed(String),
}

impl Goal {
    /// `spec` is the allocator that must fail, or that the conditions mean where they name none.
    pub fn new(registry: &Registry, spec: &str, texts: &[String]) -> Result<Self> {
        let default = registry.resolve(spec)?;
        let (mut conditions, mut allocators) = (Vec::new(), BTreeMap::new());
        for text in texts {
            let context = || format!("--while {text:?}");
            let condition = Condition::parse(text, spec).with_context(context)?;
            for Figure { spec, .. } in condition.figures() {
                allocators.insert(spec.clone(), registry.resolve(spec).with_context(context)?);
            }
            conditions.push(condition);
        }
        if conditions.is_empty() {
            allocators.insert(spec.to_owned(), default);
        }
        driver::refuse(allocators.values())?;
        Ok(Self { conditions, allocators, symptom: None })
    }

    /// Compiles `program` and judges it. Once one program has failed, others must fail alike. It is
    /// an error if a condition names a metric that the compilation does not give.
    pub fn judge(&mut self, program: Program) -> Result<Verdict> {
        Ok(match (self.measure(program), self.conditions.is_empty()) {
            (Ok(metrics), false) => self.compare(&metrics)?,
            (Ok(_), true) => Verdict::Missed("it compiles without a failure".to_owned()),
            (Err((who, message)), must_fail) => {
                let evidence = format!("{who} fails: {}", message.lines().next().unwrap_or(""));
                let symptom = Symptom::of(&message);
                if must_fail && *self.symptom.get_or_insert_with(|| symptom.clone()) == symptom {
                    Verdict::Met(evidence)
                } else {
                    Verdict::Missed(evidence)
                }
            }
        })
    }

    /// Whether `program` meets it.
    pub fn is_met(&mut self, program: Program) -> bool {
        matches!(self.judge(program), Ok(Verdict::Met(_)))
    }

    /// Each allocator's metrics, or who failed and why.
    fn measure(&self, program: Program) -> Result<BTreeMap<String, Metrics>, (String, String)> {
        let front = isolate(|| program.front(&mut |_, _| {}))
            .map_err(|cause| ("preparing it".to_owned(), cause))?;
        let measure = |(spec, factory): (&String, &Factory)| {
            // A new instance each time, as the reduced listing will get when it is compiled.
            let compiled = Instance::new(factory).back(&front, &mut |_, _| {});
            Ok((spec.clone(), compiled.map_err(|cause| (spec.clone(), cause))?.metrics))
        };
        self.allocators.iter().map(measure).collect()
    }

    fn compare(&self, metrics: &BTreeMap<String, Metrics>) -> Result<Verdict> {
        let figure = |Figure { spec, metric }: &Figure| {
            let found = metrics[spec].iter().find(|(other, _)| other == metric);
            found.map(|&(_, value)| value).ok_or_else(|| {
                let valid = (metrics[spec].iter())
                    .filter(|(other, _)| other.unit() != Unit::Nanoseconds)
                    .map(|(other, _)| other.name());
                let valid = valid.collect::<Vec<_>>().join(", ");
                anyhow!("--while: unknown metric `{metric}`; choose from {valid}")
            })
        };
        let readings = self.conditions.iter().map(|condition| condition.read(figure));
        let readings = readings.collect::<Result<Vec<_>>>()?;
        Ok(match readings.iter().find(|reading| !reading.holds()) {
            Some(reading) => Verdict::Missed(reading.to_string()),
            None => {
                Verdict::Met(readings.iter().map(|r| r.to_string()).collect::<Vec<_>>().join("; "))
            }
        })
    }
}
